import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat, wavfile

from hwnn import InputError
from hwnn.data import Options, read_rows, read_training

RAMP = np.arange(-50, 50, dtype=np.int16) * 256


def write(top, files):
    for name, content in files.items():
        (path := top / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif name.endswith(".wav"):
            wavfile.write(path, *(content if isinstance(content, tuple) else (8000, content)))
        elif name.endswith(".mat"):
            savemat(path, content)
        else:
            Image.fromarray(content).save(path)
    return top


def logged(steps, period=0.01, header="Time (s),x,y"):
    """As a phone saves a recording."""
    rows = (f"{step * period:.4f},{step % 7},{step}" for step in range(steps))
    return "\n".join([header, *rows])


@settings(max_examples=12)
@given(st.lists(st.integers(2, 100), min_size=2, max_size=6), st.sampled_from([None, 2, 30]))
def test_rows_are_their_files_own_steps(tmp_path_factory, lengths, window):
    lengths[:2] = max(30, lengths[0]), max(30, lengths[1])
    sounds = {f"{'ab'[k % 2]}/{k}.wav": RAMP[:steps] + k for k, steps in enumerate(lengths)}
    top = write(tmp_path_factory.mktemp("words"), sounds | {"README.md": "", "a/._0.wav": ""})
    table = read_training(top, Options(window=window))
    again = read_rows(top, table.schema, labelled=True)
    assert len(table) == (sum(n // window for n in lengths) if window else len(lengths))
    for rows in table, again:
        for row, label, (path, start) in zip(rows.X, rows.y, rows.origins, strict=True):
            own = wavfile.read(path)[1][start:][: len(row)]
            assert (
                row.tolist() == [*own, *[own[-1]] * (len(row) - len(own))] and f"/{label}/" in path
            )


def test_every_width_of_sound_gives_the_same_words(tmp_path):
    forms = (
        RAMP,
        RAMP.astype(np.int32) << 16,
        RAMP / np.float32(32768),
        (RAMP // 256 + 128).astype("u1"),
    )
    table = read_training(write(tmp_path, {f"{k}/x.wav": form for k, form in enumerate(forms)}))
    assert (table.X == RAMP).all() and table.schema.layout["input_type"] == "int16"
    assert "3 files: Its samples were scaled to 16 bits." in table.notes


def test_logged_tables_lose_their_clock_and_break_at_its_gaps(tmp_path):
    gap = logged(20) + "\n9.0,1,1\n9.01,2,2"
    files = {"walk/1/Raw Data.csv": logged(20), "walk/1/meta/device.csv": "a,b\n1,2"}
    files |= {"walk/2.csv": gap, "run/1.csv": logged(25), "run/2.csv": logged(10)}
    table = read_training(write(tmp_path, files), Options(window=10, stride=4))
    assert table.schema.names[:2] == ("x[0]", "y[0]") and table.schema.classes == ("run", "walk")
    assert np.bincount(table.groups).tolist() == [4, 1, 3, 3]
    swapped = write(tmp_path, {"new.csv": logged(10, header="t,y,x")}) / "new.csv"
    assert read_rows(swapped, table.schema).X.to_numpy()[0, -2:].tolist() == [9, 2]


def test_remarks_and_a_missing_stamp_are_no_readings(tmp_path):
    header, _, *rows = logged(24).splitlines()
    remarked = "\n".join([f"{header},Remarks", ",0,0,checked", *(f"{row},checked" for row in rows)])
    table = read_training(write(tmp_path, {"a/1.csv": remarked, "b/1.csv": logged(24)}))
    assert table.row_shape == (24, 2) and table.X.iloc[0].equals(table.X.iloc[1])


def test_other_layouts(tmp_path):
    names = "up.1.wav", "down.1.wav", "up.2.wav"
    flat = write(tmp_path / "studio", dict.fromkeys(names, RAMP) | {"info.labels": "{}"})
    assert read_training(flat).y.tolist() == ["down", "up", "up"]
    speeds = [
        write(tmp_path / rpm, {"x.mat": {"de": RAMP, "fe": -RAMP, "rate": 12}})
        for rpm in ("900", "1800.5")
    ]
    table = read_training(speeds, Options(window=50), regression=True)
    assert table.y.tolist() == [900, 900, 1800.5, 1800.5] and table.row_shape == (50, 2)
    states = write(tmp_path / "pump", {"healthy/x.wav": RAMP, "worn/x.wav": RAMP})
    table = read_training(states, Options(window=50), detection=True)
    assert len(table) == 2 and read_rows(states, table.schema, labelled=True).y.tolist() == [
        1,
        1,
        -1,
        -1,
    ]


def test_pictures_take_the_commonest_size(tmp_path):
    grey = np.arange(24, dtype=np.uint8).reshape(4, 6)
    files = {"a/1.png": grey, "a/2.png": grey, "b/1.jpg": np.full((8, 12), 128, np.uint8)}
    table = read_training(write(tmp_path, files))
    assert table.row_shape == (4, 6, 1) and table.X.tolist() == [[*range(24)]] * 2 + [[128] * 24]


def test_a_recordings_number_is_that_of_a_windows_last_step(tmp_path):
    path = write(tmp_path, {"wear.csv": logged(20)}) / "wear.csv"
    table = read_training(path, Options(label=["y"], window=5), regression=True)
    assert table.y.tolist() == [4, 9, 14, 19]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"b/2.wav": (16000, RAMP)},
            r"b/2.wav: Its sample rate is 16,000, but that of .*a/1.wav is 8,000",
        ),
        ({"b/2.wav": np.c_[RAMP, RAMP]}, "b/2.wav: It holds 2 channels, unlike"),
        ({"b/2.png": np.zeros((2, 2), np.uint8)}, "b/2.png: It holds a picture, unlike"),
        ({"b/2.wav": "RIFF\0\0\0\0WAVEfmt "}, "b/2.wav: It is damaged"),
        ({"b/2.csv": logged(9), "b/3.csv": logged(9, 0.02)}, "b/3.csv: Its sample rate is 50,"),
        ({"b/2.csv": logged(9), "b/3.csv": logged(9, header="t,x,z")}, "lacks the channels 'y'"),
    ],
)
def test_a_file_that_is_unlike_the_others_is_named(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        read_training(write(tmp_path, {"a/1.wav": RAMP} | files))


def test_a_folder_without_labels_or_data_is_refused(tmp_path):
    for name, files, words in [
        ("flat", {"1.wav": RAMP}, "1.wav has no label. Put each class"),
        ("empty", {"plan.pdf": ""}, "holds no data files"),
        ("split", {"train/a/1.wav": RAMP, "test/a/1.wav": RAMP}, "are splits, and no classes"),
    ]:
        with pytest.raises(InputError, match=words):
            read_training(write(tmp_path / name, files))
