import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from hwnn.toolchain.cache import CacheEntry
from hwnn.toolchain.simulators import cached_program


def test_threads_can_run_a_cached_program_while_others_unpack_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HWNN_CACHE_DIR", str(tmp_path / "cache"))
    entry, first = CacheEntry(b"true"), tmp_path / "first"
    cached_program(entry, first, lambda: shutil.copy(shutil.which("true"), first))

    def run(number):
        return subprocess.call([cached_program(entry, tmp_path / str(number) / "true", None)])

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(run, range(300))) == {0}
