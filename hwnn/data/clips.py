"""Files that each hold one recording or one picture, read as rows of one shape."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from math import isclose, prod
from typing import Any, NamedTuple

import numpy as np

from hwnn.data import cells, labels, media, normality, positions, recording
from hwnn.data.folders import Member
from hwnn.data.sheet import Sheet, Text, places_named
from hwnn.data.sources import naming, read_sheet
from hwnn.data.table import Options, Schema, Table, counted, some
from hwnn.errors import InputError
from hwnn.inputs.windows import channel_names, window_names
from hwnn.limits import MAX_FEATURES, check_limit

CLIPS = "clips"  # in a layout: what the training files were like
KEPT_WHOLE = 0.9  # clips get the length that leaves this share of them uncut
RATE_TOLERANCE = 0.02  # a logger's clock wanders by less; 44.1 and 48 kHz differ by more
LABEL = "the folders' names"


class Clip(NamedTuple):
    """One file's readings [steps, channels], or its pixels [height, width, channels]."""

    member: Member
    shape: tuple[int, ...]
    dtype: np.dtype
    values: Callable[[], np.ndarray]
    broken: np.ndarray | None  # for each step, whether it follows a gap
    rate: float | None  # steps a second, or a unit of the file's clock

    @classmethod
    def of(cls, member: Member, values: np.ndarray, broken: Any, rate: float | None) -> "Clip":
        return cls(member, values.shape, values.dtype, lambda: values, broken, rate)


class Reader:
    """Reads files that must all be like the first, or like those that a model was trained on."""

    def __init__(self, options: Options, like: dict[str, Any], notes: list[str]) -> None:
        self.options, self.like, self.notes = options, like, notes
        self.first = "the model's training files" if like else ""

    def read(
        self, found: Sequence[Member], channels_of: Callable[[Sheet], list[int]]
    ) -> list[Clip]:
        """`channels_of` picks the channels among the first table's columns."""
        clips, notes = [], Counter[str]()
        for member in found:
            with naming(member.path):
                sheet = read_sheet(member.path, self.options)
                clips.append(self._clip(member, sheet, channels_of))
            notes.update(sheet.notes)
            self.first = self.first or member.path
        self.notes += [f"{counted(count, 'file')}: {note}" for note, count in notes.most_common(5)]
        return clips

    def _clip(
        self, member: Member, sheet: Sheet, channels_of: Callable[[Sheet], list[int]]
    ) -> Clip:
        is_sound = sheet.rate is not None
        self._same(
            "sort", "a picture" if sheet.picture is not None else "sound" if is_sound else "a table"
        )
        if sheet.picture is not None:
            self._same("channels", sheet.picture.shape[-1])
            return Clip.of(member, sheet.picture, None, None)
        if sheet.row_shape:
            raise InputError(f"Its rows are windows of {sheet.row_shape}. Give it to --data alone.")
        sheet.drop_trailing_blanks(least=1)
        if is_sound:
            self._same("channels", sheet.width)
            clip = Clip.of(member, np.asarray(sheet.matrix), None, sheet.rate)
            if media.is_media(member.path):  # sound is quick to read again, and large to keep
                clip = clip._replace(values=partial(self._sound, member.path, clip.shape))
        else:
            clip = self._of_table(member, sheet, self._places(sheet, channels_of))
        rate = self.like.setdefault("rate", clip.rate)
        if rate and clip.rate and not isclose(clip.rate, rate, rel_tol=RATE_TOLERANCE):
            raise InputError(
                f"Its sample rate is {clip.rate:,.6g}, but that of {self.first} is {rate:,.6g}. "
                "Resample the files to one rate."
            )
        return clip

    def _sound(self, path: str, shape: tuple[int, ...]) -> np.ndarray:
        with naming(path):
            if (values := np.asarray(read_sheet(path, self.options).matrix)).shape != shape:
                raise InputError("It changed while it was read. Wait until it is whole.")
        return values

    def _same(self, what: str, own: Any) -> None:
        if own != (wanted := self.like.setdefault(what, own)):
            own, wanted = (counted(x, what[:-1]) if what != "sort" else x for x in (own, wanted))
            raise InputError(f"It holds {own}, unlike {self.first} ({wanted}). Make them alike.")

    def _places(self, sheet: Sheet, channels_of: Callable[[Sheet], list[int]]) -> list[int]:
        like = self.like
        if "places" not in like:
            places = channels_of(sheet)
            self._same("channels", len(places))
            names = sheet.names and [sheet.names[place] for place in places]
            like |= {"places": places, "columns": sheet.width}
            like.setdefault("names", names if names and len(set(names)) == len(names) else None)
        if like["names"] and sheet.names:
            found = {name: places_named(name, sheet.names) for name in like["names"]}
            if absent := [name for name, places in found.items() if not places]:
                raise InputError(f"It lacks the channels {some(absent)} of {self.first}.")
            return [places[0] for places in found.values()]
        if sheet.width == like["channels"]:
            return list(range(sheet.width))
        self._same("columns", sheet.width)
        return like["places"]

    def _of_table(self, member: Member, sheet: Sheet, places: list[int]) -> Clip:
        way_out = "Correct that cell, or leave the column out with --ignore."
        values = np.column_stack([cells.numbers(sheet, place, way_out) for place in places])
        window, rate = self.options.window or sheet.rows, None
        for place in sorted(set(range(sheet.width)) - set(places)):
            column = sheet.columns[place]
            if positions.position(column, sheet.name(place), window) is positions.Position.CLOCK:
                rate = positions.rate(column)
        return Clip.of(member, values, recording.interruptions(sheet, places, [], window), rate)


def for_training(
    source: str,
    clips: list[Clip],
    reader: Reader,
    regression: bool,
    detection: bool,
    deferred: bool,
) -> Table:
    options, notes, layout = reader.options, reader.notes, dict[str, Any]()
    if detection:
        clips, layout[normality.NORMAL] = _normal_clips(clips, options.normal, notes)
    shape = _common_shape(clips, options.window)
    check_limit("values in a row", prod(shape), MAX_FEATURES, "Give --window, or smaller files.")
    stride = options.window and int(options.stride or options.window)
    width, names = prod(shape), reader.like.get("names")
    layout |= {"features": list(range(width)), "row_shape": list(shape), "width": width + 1}
    layout |= {"labels": [width], CLIPS: reader.like | {"stride": stride}}
    if reader.like["sort"] == "sound":
        layout["input_type"] = media.SOUND_TYPE
    if len(shape) == 2:  # for a recording that has a column of labels
        columns = {"width": reader.like.get("columns", shape[1]), "labels": []}
        columns["features"] = reader.like.get("places", list(range(shape[1])))
        columns |= {normality.NORMAL: layout[normality.NORMAL]} if detection else {}
        layout["recording"] = {"stride": stride or shape[0], "names": names, "layout": columns}
    schema = Schema(width, names and window_names(names, shape[0]), {}, (), layout)
    table, owners = _rows(source, clips, schema, stride, notes, deferred=deferred)
    classes: tuple[str, ...]
    if detection:
        y, classes = np.ones(len(owners), int), normality.CLASSES
    else:
        folders = _folders(clips, owners)
        y = _targets(folders) if regression else labels.class_labels(folders, LABEL, notes)
        classes = () if regression else tuple(map(str, sorted(set(y.tolist()))))
    files = np.array([len(np.unique(owners))])
    if classes and not detection:
        files = np.bincount(Text.of(y).places[np.unique(owners, return_index=True)[1]])
    # A clip is a group by itself. With none named, the splitter can find runs of one speaker.
    if (groups := owners if stride and files.min() > 1 else None) is not None:
        notes.append("Took the files for groups, which are held out whole.")
    schema = replace(schema, classes=classes)
    label = None if detection else LABEL
    return replace(table, y=y, schema=schema, label=label, notes=tuple(notes), groups=groups)


def for_model(
    source: str,
    found: list[Member],
    schema: Schema,
    options: Options,
    labelled: bool,
    channels_of: Callable[[Sheet], list[int]],
    notes: list[str],
) -> Table:
    """Rows as a model was trained on them. For one that knew no such files, its shape decides."""
    if not (shape := schema.row_shape):
        raise InputError(f"{source}: The model was not trained on windows or pictures.")
    like = dict(schema.layout.get(CLIPS) or {"channels": shape[-1]})
    if names := channel_names(schema.names, shape[-1]):
        like.setdefault("names", list(names))
    usual = schema.layout.get("recording", {}).get("stride", shape[0])
    stride = options.stride or like.get("stride", usual)
    clips = Reader(replace(options, window=shape[0]), like, notes).read(found, channels_of)
    if len(clips[0].shape) != len(shape):
        raise InputError(f"{found[0].path}: It holds {like['sort']}, but the model takes {shape}.")
    table, owners = _rows(source, clips, schema, stride if len(shape) == 2 else None, notes, True)
    y = None
    if labelled and normality.NORMAL in schema.layout:
        normal = options.normal or schema.layout[normality.NORMAL]
        places = [0] if any(clip.member.folder for clip in clips) else []
        sheet = Sheet([_folders(clips, owners) if places else owners], [LABEL], notes=notes)
        y = normality.flags(sheet, places, normal)[0]
    elif labelled and schema.classes:
        y = labels.known_labels(_folders(clips, owners), schema.classes, LABEL, notes)
    elif labelled:
        y = _targets(_folders(clips, owners))
    return replace(table, y=y, notes=tuple(notes))


def _normal_clips(
    clips: list[Clip], normal: str | None, notes: list[str]
) -> tuple[list[Clip], str | None]:
    """All of them, unless a subfolder's name says that just its own are normal."""
    folders = sorted({clip.member.folder or "" for clip in clips})
    if (normal := normal or normality.usual_label(folders)) is None:
        if len(folders) > 1:
            notes.append(f"Took all of {some(folders)} for normal (--normal picks one).")
        return clips, folders[0] if len(folders) == 1 and folders[0] else None
    if folders == [""]:
        return clips, normal
    sheet = Sheet([_folders(clips, np.arange(len(clips)))], [LABEL], notes=notes)
    kept = normality.normal_rows(sheet, [0], normal)[0]
    return [clip for clip, is_normal in zip(clips, kept, strict=True) if is_normal], normal


def _common_shape(clips: list[Clip], window: int | None) -> tuple[int, ...]:
    shapes = [clip.shape for clip in clips]
    if len(shapes[0]) == 3:
        if window:
            raise InputError("--window is for recordings, and these are pictures. Leave it out.")
        return Counter(shapes).most_common(1)[0][0]
    lengths = [steps for steps, _ in shapes]
    return window or int(np.quantile(lengths, KEPT_WHOLE, method="inverted_cdf")), shapes[0][1]


def _rows(
    source: str,
    clips: list[Clip],
    schema: Schema,
    stride: int | None,
    notes: list[str],
    pads: bool = False,
    deferred: bool = False,
) -> tuple[Table, np.ndarray]:
    """The rows with no labels, and the clip of each. With no `stride`, a clip is one row.

    With one, a clip that is shorter than a window gives none, unless it is to be padded.
    """
    shape, starts = schema.row_shape, [np.zeros(1, int)] * len(clips)
    if stride:
        even = (recording.even_starts(c.shape[0], c.broken, shape[0], stride) for c in clips)
        starts = [starts[0] if pads and not len(own) else own for own in even]
    owners = np.repeat(np.arange(len(clips)), list(map(len, starts)))
    if not len(owners):
        raise InputError(
            f"{source}: No file is as long as a window of {shape[0]:,}. Lower --window."
        )
    check_limit(
        "values in all rows", len(owners) * schema.width, recording.MAX_CELLS, "Give fewer."
    )
    firsts, dtype = np.concatenate(starts), np.result_type(*{clip.dtype for clip in clips})
    values_of = lru_cache(1)(lambda owner: clips[owner].values())

    def fetch(rows: np.ndarray) -> np.ndarray:
        X = np.empty((len(rows), *shape), dtype)
        for place in np.argsort(rows):  # so that each file is read once
            X[place] = _fitted(values_of(owners[rows[place]])[firsts[rows[place]] :], shape)
        return X.reshape(len(rows), schema.width)

    X, missing = recording.gathered(fetch, len(owners), schema, dtype, deferred)
    notes += _cutting_notes(clips, starts, shape, stride)
    offsets = np.cumsum([0, *(clip.shape[0] + shape[0] for clip in clips)])
    origins = [(clips[k].member.path, at) for k, at in zip(owners, firsts.tolist(), strict=True)]
    table = Table(source, X, None, schema, None, missing, (), origins=origins)
    return replace(table, starts=offsets[owners] + firsts if stride else None), owners


def _fitted(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A recording is cut, or holds its last step. A picture is resized."""
    if len(shape) == 2:
        short = shape[0] - len(values)
        return np.pad(values, ((0, short), (0, 0)), "edge") if short > 0 else values[: shape[0]]
    if values.shape == shape:
        return values
    from PIL import Image

    planes = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(values, -1, 0))
    resized = (plane.resize((shape[1], shape[0]), Image.Resampling.BILINEAR) for plane in planes)
    return np.rint(np.dstack([np.asarray(plane) for plane in resized]))


def _cutting_notes(
    clips: list[Clip], starts: list[Any], shape: tuple[int, ...], stride: int | None
) -> list[str]:
    files, steps = counted(len(clips), "file"), shape[0]
    if len(shape) == 3:
        resized = sum(clip.shape != shape for clip in clips)
        return [
            f"Took {files} for pictures of {shape[1]} × {shape[0]} pixels, and resized {resized:,}."
        ]
    lengths = np.array([clip.shape[0] for clip in clips])
    if not stride:
        padded, cut = (lengths < steps).sum(), (lengths > steps).sum()
        return [f"Took {files} for clips of {steps:,} steps: {padded:,} padded, and {cut:,} cut."]
    windows = counted(sum(map(len, starts)), "window")
    notes = [f"Cut {files} into {windows} of {steps:,} steps, {stride:,} apart."]
    if lost := [clip.member.path for clip, own in zip(clips, starts, strict=True) if not len(own)]:
        notes.append(f"Left out {counted(len(lost), 'file')} shorter than that: {some(lost, 3)}.")
    elif padded := (lengths < steps).sum():
        notes.append(f"Padded {counted(padded, 'shorter file')}.")
    return notes


def _folders(clips: list[Clip], owners: np.ndarray) -> Text:
    """Each row's label as text."""
    for clip in clips:
        if clip.member.folder is None:
            raise InputError(
                f"{clip.member.path} has no label. Put each class's files in a subfolder of its "
                "name, and give the folder that holds those."
            )
    text = Text.merged([clip.member.folder for clip in clips], owners)
    if len(kept := text[:].values) < len(text.values):
        lost = sorted(set(text.values) - set(kept))
        raise InputError(f"No file in {some(lost)} is as long as a window. Lower --window.")
    return text


def _targets(folders: Text) -> np.ndarray:
    try:
        values = np.array([float(name.replace(",", ".")) for name in folders.values])
    except ValueError:
        values = np.full(1, np.nan)
    if not np.isfinite(values).all():
        raise InputError(
            f"For --regression, each subfolder's name must be a number, but they are "
            f"{some(folders.values)}. Rename them, or give the target's column with --label."
        )
    return values[folders.places]
