"""The compiled C driver loads a refitted model into the simulated core, over a bus that stalls."""

import copy
import ctypes
import json
import subprocess
import zlib
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.task import bridge, resume

from tests.drop_in.test_buses import axi_lite, reset, wishbone

DRIVER = """#include <stdint.h>
uint32_t (*reading)(uint32_t);
void (*writing)(uint32_t, uint32_t);
long writes, most = -1; /* the power fails after the most */
#define PUMP_READ(base, offset) reading(offset)
#define PUMP_WRITE(base, offset, word) (writes++, most < 0 || writes <= most ? writing(offset, word) : (void)0)
#include "pump.h"
void start(uint32_t (*read)(uint32_t), void (*write)(uint32_t, uint32_t)) { reading = read, writing = write; }
/* Gives the writes that it made, negated if it failed. */
long load(const uint8_t *image, long size, long cut) {
    writes = 0, most = cut;
    int loaded = pump_load(0, image, (size_t)size);
    most = -1;
    return loaded ? writes : -writes;
}
int answers_at_all(void) {
    uint8_t sample[PUMP_SAMPLE_BYTES] = {0}, answer[PUMP_ANSWER_BYTES];
    writing(PUMP_REG_RESTART, 1);
    return pump_exchange(0, sample, answer);
}
#if PUMP_CLASSES
const char *label(const uint8_t *image, const double *x) { return pump_image_label(image, pump_image_predict(0, image, x)); }
#else
double value(const uint8_t *image, const double *x) { double y; return pump_image_predict(0, image, x, &y) ? y : -1; }
#endif
"""  # noqa: E501


@cocotb.test(timeout_time=50, timeout_unit="ms")
async def load_and_ask(dut):
    job = json.loads(Path("job.json").read_text())
    read, write = (axi_lite if job["bus"] == "axi-lite" else wishbone)(dut)
    dut.mem_valid.value = 0
    await reset(dut)
    old, new, other = (bytes.fromhex(job[name]) for name in ("old", "new", "other"))

    def program():
        c, word, seen = ctypes.CDLL("./driver.so"), ctypes.c_uint32, {}
        hooks = ctypes.CFUNCTYPE(word, word), ctypes.CFUNCTYPE(None, word, word)
        c.start(*(hooks := (hooks[0](resume(read)), hooks[1](resume(write)))))
        c.load.argtypes = ctypes.c_char_p, ctypes.c_long, ctypes.c_long
        one = c.label if job["classes"] else c.value
        one.restype = ctypes.c_char_p if job["classes"] else ctypes.c_double

        def ask(image):
            answers = (one(image, (ctypes.c_double * len(row))(*row)) for row in job["rows"])
            return [each.decode() if isinstance(each, bytes) else each for each in answers]

        damaged = new[:-9] + bytes([new[-9] ^ 1]) + new[-8:]
        seen["refused"] = [c.load(bad, len(bad), -1) for bad in (damaged, new[:-1], other, b"")]
        seen["built"] = ask(old)
        seen["cut"] = [c.load(new, len(new), 12) < 0, c.answers_at_all(), ask(old), ask(new)]
        seen["loaded"] = c.load(new + b"\xff" * 9, len(new) + 9, -1) > 0
        seen["refitted"], seen["stale"] = ask(new), ask(old)
        return seen

    Path("answers.json").write_text(json.dumps(await bridge(program)()))


@pytest.mark.parametrize(
    ("kind", "bus"),
    [
        ("tuned", "wishbone"),
        ("elm numbers", "axi-lite"),
        ("scanning numbers", "wishbone"),
    ],
)
def test_the_driver_loads_a_refitted_model(tmp_path, kind, bus):
    import hwnn
    from hwnn.protocol.registers import BUSES
    from hwnn.toolchain.simulators import run_cocotb
    from tests.models.test_refit import first, rows

    old, (X, y) = first(kind)[0], rows(kind, 1, later=True)
    new = copy.deepcopy(old).refit(X, y)
    build = hwnn.build(old, out=tmp_path / "a", name="pump", bus=bus, reloadable=True)
    other = bytearray(build.image(new))
    other[8] ^= 1  # as for another circuit, and with its CRC mended
    other[-4:] = zlib.crc32(other[:-4]).to_bytes(4, "little")
    X = X[old.predict(X) != new.predict(X)][:2]
    images = {"old": build.image(old).hex(), "new": build.image(new).hex(), "other": other.hex()}
    job = {"bus": bus, "rows": X.reshape(2, -1).tolist(), "classes": "numbers" not in kind}
    (build.folder / "job.json").write_text(json.dumps(job | images))
    (build.folder / "driver.c").write_text(DRIVER)
    strict = "gcc -std=c99 -Wall -Wextra -Werror -shared -fPIC -o driver.so driver.c"
    subprocess.run(strict.split(), cwd=build.folder, check=True)
    log = run_cocotb(build.folder, "tests.drop_in.test_loading", f"pump_{BUSES[bus]}")
    assert (build.folder / "answers.json").exists(), log

    def answers(model):
        if not job["classes"]:
            return model.predict(X).tolist()
        unsure = model.unsure(X) if hasattr(model, "unsure") else np.zeros(2, bool)
        return np.where(unsure, None, model.predict(X).astype(str)).tolist()

    none = [None if job["classes"] else -1] * 2
    assert json.loads((build.folder / "answers.json").read_text()) == {
        "refused": [0, 0, 0, 0],
        "built": answers(old),
        "cut": [True, 0, none, none],
        "loaded": True,
        "refitted": answers(new),
        "stale": none,
    }
