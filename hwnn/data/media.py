"""Sound and pictures: WAV, PNG and JPEG."""

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwnn.data import arrays, files
from hwnn.data.sheet import Sheet
from hwnn.errors import InputError

SOUND_TYPE = "int16"  # the `input_type` of every WAV file's readings


def is_sound(start: bytes) -> bool:
    return start[:4] in (b"RIFF", b"RIFX", b"RF64") and start[8:12] == b"WAVE"


def is_picture(start: bytes) -> bool:
    return start.startswith((b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"))


def is_media(source: str) -> bool:
    """Whether a regular file holds either. A pipe is not looked into, which would empty it."""
    try:
        if not Path(source).is_file():
            return False
        with open(source, "rb") as file:
            start = file.read(12)
    except OSError:
        return False
    return is_sound(start) or is_picture(start)


def read_sound(data: bytes) -> Sheet:
    """A row a step. Whatever the file's width, full scale becomes that of 16 signed bits."""
    from scipy.io import wavfile

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")  # mostly about chunks that hold no sound
        try:
            rate, sound = wavfile.read(io.BytesIO(data))
        except ValueError as error:
            if "format" not in str(error):
                raise
            raise InputError("Its sound is compressed. Save it as PCM WAV.") from None
    kind, bits = sound.dtype.kind, 8 * sound.dtype.itemsize
    if kind == "f":
        if not np.isfinite(sound).all():
            raise InputError("Some of its samples are no numbers. Save it again.")
        sound = np.rint(sound.clip(-1, 1 - 2.0**-15) * np.float32(1 << 15))
    elif bits == 8:
        sound = sound.astype(np.int16) - 128 << 8
    elif bits > 16:
        sound = sound >> bits - 16
    sheet = replace(arrays.sheet_of(sound.astype(np.int16, copy=False), None), rate=float(rate))
    if (kind, bits) != ("i", 16):
        sheet.notes.append("Its samples were scaled to 16 bits.")
    if any("EOF" in str(warning.message) for warning in caught):
        sheet.notes.append("It ends sooner than its header says.")
    return sheet


def read_picture(data: bytes) -> Sheet:
    """One row: the picture, upright, in grey or in red, green and blue."""
    from PIL import Image, ImageOps

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about sizes, which are checked here
        picture: Image.Image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
    files.check_size(picture.width * picture.height * 4)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
        pixels = np.asarray(picture).astype(np.uint16)
    else:
        pixels = np.asarray(picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB"))
    pixels = np.atleast_3d(pixels)
    return Sheet([np.zeros(1)], picture=pixels)  # a column for each pixel would be slow to make
