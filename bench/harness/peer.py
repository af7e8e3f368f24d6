"""The side of a peer: a library in the peers' Python environment, or a shell line."""
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.measure import NotInstalled, Trial, time_first_line, time_shell
from harness.settings import CORES, PROJECT, BenchError, Settings

# Each module of the package `peers` has the name of the library that it drives.
MODULES = {"Ray": "ray", "Dask": "dask", "Spark": "pyspark", "DuckDB": "duckdb", "NumPy": "numpy"}


def xargs(words: str) -> str:
    """A shell line that runs a command, on all cores, for the files in the folder $1."""
    return f'find "$1" -type f -print0 | xargs -0 -P{CORES} {words}'


@contextmanager
def _command(settings: Settings, peer: str) -> Iterator[list[str | Path]]:
    python = settings.peers / "bin/python"
    probe = f"import importlib.util as util; exit(not util.find_spec({peer!r}))"
    if not python.exists() or subprocess.run([python, "-c", probe], capture_output=True).returncode:
        raise NotInstalled(peer)
    # Ray puts Unix sockets in its folder, whose path must therefore be short.
    with tempfile.TemporaryDirectory() as ray_folder:
        yield ["env", f"PYTHONPATH={PROJECT / 'bench'}", f"TMPDIR={settings.scratch}", f"RAY_TMPDIR={ray_folder}",
               "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", python, "-m", "peers", peer]


@contextmanager
def start_peer(settings: Settings, name: str) -> Iterator[Callable[..., Trial]]:
    """Gives a function that takes the name of a method and its arguments. The peer runs and times that method. For a
    peer that is a command, it takes a shell line and its arguments."""
    if not (peer := MODULES.get(name)):
        yield time_shell
        return
    log_file = settings.scratch / f"{peer}.log"
    with (_command(settings, peer) as command, open(log_file, "w") as log,
          subprocess.Popen([*command, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                           bufsize=0) as process):
        def call(method: str, *arguments: object) -> Trial:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps([method, *arguments], default=str).encode() + b"\n")
            if not (reply := process.stdout.readline()):
                raise BenchError(f"{peer} failed:\n{log_file.read_text(errors='replace')[-2000:]}")
            return Trial(*json.loads(reply))
        yield call


@contextmanager
def cold_side(settings: Settings, peer: str) -> Iterator[Callable[[], Trial]]:
    """Starts the peer anew for each run, and times it up to its first result."""
    with _command(settings, peer) as command:
        yield lambda: time_first_line(command)
