"""The C model on small processors, as the tables of docs/firmware.md.

    python benchmarks/firmware.py --data DIR [forests] [bare] [vhdl]

forests  the 500-LUT tuned WiSARD beside emlearn's smallest forest that is as accurate
bare     random networks of every kind: linked for a Cortex-M0 with no library, and run both
         there and on an AVR, whose int has 16 bits
vhdl     GHDL analyses the package of builds under awkward names, and a design that uses it

It needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi (for emlearn), gcc-avr, avr-libc,
simavr and ghdl, and `pip install emlearn unicorn`. The forest is chosen on the test rows, which
favours it. The exit status is 1 if any answer is wrong.
"""

import argparse
import re
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import emlearn
import numpy as np
import unicorn
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from tuned import load
from unicorn import arm_const

sys.path.insert(0, str(Path(__file__).parent.parent))
import hwnn
from hwnn.compiler.c_model import CModel
from hwnn.compiler.vhdl import identifier
from hwnn.protocol.beats import answer_words
from tests.c_models import FAMILIES, WARNINGS, draw, write_headers
from tests.random_networks import random_codes

ARM = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -ffreestanding -nostdlib -Wl,-Ttext=0x1000,-e,run"
RAM, STACK, STOP = 0x2000_0000, 0x2010_0000, 0x100
OURS = '#include "m_model.h"\nvoid run(const uint8_t *s, uint8_t *a) { m_evaluate(s, a); }\n'
THEIRS = '#include "f.h"\nvoid run(const uint8_t *s, uint8_t *a) { *a = f_predict(s, %d); }\n'
TIMED = """#include <stdio.h>
#include <time.h>
#include "m_model.h"
static double rows[%d][M_FEATURES];
int main(void) {
    uint8_t sample[M_SAMPLE_BYTES], answer[M_ANSWER_BYTES];
    long count = (long)fread(rows, sizeof rows[0], sizeof rows / sizeof rows[0], stdin), sum = 0;
    clock_t start = clock();
    for (long row = 0; row < 20 * count; row++)
        m_encode(rows[row %% count], sample), m_evaluate(sample, answer), sum += m_class(answer);
    printf("%%g %%ld", (double)(clock() - start) / CLOCKS_PER_SEC / 20 / count, sum);
}
"""
ON_AVR = """#include <avr/interrupt.h>
#include <avr/sleep.h>
#include "m_model.h"
static const uint8_t samples[] = {%s}, answers[] = {%s};
int main(void) {
    uint8_t answer[M_ANSWER_BYTES], right = sizeof(int) == 2;
    for (size_t row = 0; row < sizeof answers / M_ANSWER_BYTES; row++) {
        m_evaluate(samples + row * M_SAMPLE_BYTES, answer);
        for (size_t at = 0; at < M_ANSWER_BYTES; at++)
            right &= answer[at] == answers[row * M_ANSWER_BYTES + at];
    }
    UCSR0B = 1 << TXEN0;
    for (const char *text = right ? "RIGHT\\n" : "WRONG\\n"; *text; UDR0 = *text++)
        while (!(UCSR0A & 1 << UDRE0)) {}
    cli();
    sleep_mode();
}
"""
AVR_RAM = 12_000  # of an ATmega1284P's 16 KB, in which C keeps constants too
NETWORKS, COUNTED_ROWS = 12, 200


def shell(command: str, folder: Path, given: bytes = b"") -> str:
    done = subprocess.run(command, shell=True, cwd=folder, input=given, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{command}\n{done.stderr.decode()}")
    return (done.stdout + done.stderr).decode(errors="replace")


def on_cortex_m0(
    folder: Path, source: str, options: str, samples: np.ndarray, answer_bytes: int
) -> tuple[int, float, int, list[bytes]]:
    """The bytes of flash, the mean instructions, the bytes of stack, and the emulated answers."""
    (folder / "run.c").write_text(source)
    shell(f"{ARM} run.c {options} -o run && arm-none-eabi-objcopy -O binary run flash", folder)
    entry = int(re.search(r"(\w+) T run", shell("arm-none-eabi-nm run", folder))[1], 16)
    flash, steps, answers = (folder / "flash").read_bytes(), [0], []
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.mem_map(0, 1 << 23, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
    cpu.mem_map(RAM, STACK - RAM)
    cpu.mem_write(0x1000, flash)
    cpu.mem_write(STACK - 0x10000, b"\xa5" * 0x10000)
    cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: steps.append(steps.pop() + 1))
    for sample in samples:
        cpu.mem_write(RAM, sample.tobytes())
        for register, value in (("R0", RAM), ("R1", RAM + 0x8000), ("SP", STACK), ("LR", STOP | 1)):
            cpu.reg_write(getattr(arm_const, f"UC_ARM_REG_{register}"), value)
        cpu.emu_start(entry | 1, STOP)
        answers.append(bytes(cpu.mem_read(RAM + 0x8000, answer_bytes)))
    stack = len(bytes(cpu.mem_read(STACK - 0x10000, 0x10000)).lstrip(b"\xa5"))
    return len(flash), steps[0] / len(samples), stack, answers


def smallest_forest(X: np.ndarray, y: np.ndarray, tests: tuple, accuracy: float) -> tuple:
    """By inner nodes, among the first trees of forests of many shapes. emlearn counts votes."""
    best, classes = (np.inf, None, 0), y.max() + 1
    kinds = RandomForestClassifier, ExtraTreesClassifier
    for kind, leaves, features, bagged in product(
        kinds, (32, 64, 128, 256, 512, 1024, None), ("sqrt", 0.5), (False, True)
    ):
        options = {"max_leaf_nodes": leaves, "max_features": features, "bootstrap": bagged}
        forest = kind(40, criterion="entropy", random_state=0, **options).fit(X, y)
        votes, nodes = np.zeros((len(tests[1]), classes)), 0
        for count, tree in enumerate(forest.estimators_, 1):
            votes[np.arange(len(votes)), tree.predict(tests[0]).astype(int)] += 1
            nodes += tree.tree_.node_count // 2
            if (own := np.mean(votes.argmax(axis=1) == tests[1])) >= accuracy:
                forest.estimators_ = forest.estimators_[:count]
                best = min(best, (nodes, forest, own), key=lambda each: each[0])
                break
    return best


def forests(data: Path, folder: Path) -> bool:
    print("| Set | Model | Accuracy | Flash, bytes | Instructions | Stack, bytes |")
    right = True
    for name in "letter", "satimage":
        X, X_test, y, y_test = map(np.asarray, load(name, data))
        model = hwnn.TunedWiSARDClassifier(500, random_state=0).fit(X, y)
        y, y_test = np.searchsorted(model.classes_, y), np.searchsorted(model.classes_, y_test)
        answers = np.searchsorted(model.classes_, model.predict(X_test))
        build = hwnn.build(model, out=folder / name, name="m", scores=False)
        accuracy, some = np.mean(answers == y_test), X_test[:COUNTED_ROWS]
        samples = build.interface.pack(build.network.coder.encode(some))
        for level in "-Os", "-O2":
            *sizes, given = on_cortex_m0(build.folder, OURS, level, samples, 1)
            right &= list(b"".join(given)) == answers[:COUNTED_ROWS].tolist()
            row = "| {} | Tuned WiSARD, {} | {:.2%} | {:,} | {:,.0f} | {:,} |"
            print(row.format(name, level, accuracy, *sizes), build.report["c_model"], flush=True)

        (build.folder / "timed.c").write_text(TIMED % len(X_test))
        timed = shell("gcc -O2 timed.c && ./a.out", build.folder, X_test.astype(float).tobytes())
        start = time.process_time()
        for row in some:
            model.predict(row[None])
        python = (time.process_time() - start) / len(some)
        print(f"One row: {float(timed.split()[0]) * 1e6:.1f} µs in C, {python * 1e6:.0f} in Python")

        nodes, forest, reached = smallest_forest(X, y, (X_test, y_test), accuracy)
        for tree in forest.estimators_:  # emlearn asks x < int(threshold), and not x <= threshold
            tree.tree_.threshold[:] = np.floor(tree.tree_.threshold) + 1
        for method, kind in ("inline", "uint8"), ("loadable", "int16"):
            emlearn.convert(forest, method=method, dtype=f"{kind}_t").save(
                "f", str(folder / "f.h"), include_proba=False
            )
            source = THEIRS.replace("uint8_t *s", f"{kind}_t *s") % X.shape[1]
            options = f"-Os -I{emlearn.includedir} -ffunction-sections -Wl,--gc-sections -lc -lgcc"
            *sizes, given = on_cortex_m0(folder, source, options, some.astype(kind), 1)
            title = f"{len(forest.estimators_)} trees, {nodes:,} nodes, {method}"
            row = "| {} | {} | {:.2%} | {:,} | {:,.0f} | {:,} |"
            agreed = np.mean(np.array(list(b"".join(given))) == y_test[:COUNTED_ROWS])
            print(row.format(name, title, reached, *sizes), f"{agreed:.1%} emulated", flush=True)
    return right


def bare(folder: Path) -> bool:
    print("| Networks | Right on the Cortex-M0 | On the AVR | Flash less the report's | Stack |")
    right = True
    for family in FAMILIES:
        on_arm, on_avr, flash, stack = [], [], [], []
        for seed in range(NETWORKS):
            network, interface = draw(family, seed)
            write_headers(folder, network, interface)
            codes = random_codes(np.random.default_rng(seed), network.coder, 8)
            samples, size = interface.pack(codes), interface.output_bits // 8
            words = answer_words(network.evaluate(codes), interface)[0]
            due = [word.to_bytes(size, "little") for word in words]
            said, strict = CModel("m", network, interface).memory(), " ".join(WARNINGS)
            for level in "-O0", "-O2", "-Os":
                options = f"{level} {strict} -DM_INTEGERS_ONLY"
                used, _, depth, given = on_cortex_m0(folder, OURS, options, samples, size)
                on_arm.append(given == due)
            flash.append(used - said["flash_bytes"])
            stack.append(depth - said["ram_bytes"])
            if said["table_bytes"] + said["ram_bytes"] + samples.size < AVR_RAM:
                lists = (",".join(map(str, part)) for part in (samples.tobytes(), b"".join(due)))
                (folder / "avr.c").write_text(ON_AVR % tuple(lists))
                shell(f"avr-gcc -mmcu=atmega1284p -Os {strict} -DM_INTEGERS_ONLY avr.c", folder)
                on_avr.append("RIGHT" in shell("simavr -m atmega1284p -f 16000000 a.out", folder))
        counts = (f"{sum(each)} of {len(each)}" for each in (on_arm, on_avr))
        spans = (f"{min(each):+} to {max(each):+}" for each in (flash, stack))
        print("|", " | ".join([family, *counts, *spans]), "|", flush=True)
        right &= all(on_arm + on_avr)
    return right


def vhdl(folder: Path) -> None:
    model = hwnn.WiSARDClassifier(2, 2).fit(np.eye(4), range(4))
    for name, bus in ("pump", None), ("Entity", "axi-lite"), ("a__b_", "wishbone"), ("ieee", None):
        out = hwnn.build(model, out=folder / name, name=name, bus=bus, learning=bool(bus)).folder
        ports = hwnn.Build(out).interface.ports
        inputs = {port: bits for port, (is_input, bits) in ports.items() if is_input}
        zeros = (f"{port} => " + ("'0'", "(others => '0')")[n > 1] for port, n in inputs.items())
        (out / "top.vhd").write_text(
            f"library ieee; use ieee.std_logic_1164.all; use work.{identifier(name + '_pkg')}.all;"
            f"entity top is end; architecture a of top is begin core : {identifier(name)} "
            f"port map (clk => '0', rst => '0', {', '.join(zeros)}); end;"
        )
        for standard in "93", "08":
            shell(f"ghdl -a --std={standard} {name}_pkg.vhd top.vhd", out)
        print(f"GHDL analyses {name}_pkg.vhd as VHDL-93 and VHDL-2008")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=["forests", "bare", "vhdl"])
    asked = parser.parse_args()
    np.seterr(all="warn", under="ignore")  # importing emlearn makes them all errors
    with TemporaryDirectory() as folder:
        if "vhdl" in asked.parts:
            vhdl(Path(folder))
        right = "bare" not in asked.parts or bare(Path(folder))
        right &= "forests" not in asked.parts or forests(asked.data, Path(folder))
    sys.exit(not right)


if __name__ == "__main__":
    main()
