"""PageRank and logistic regression, on one rank a core, beside as many Ray actors that run NumPy."""
import dataclasses
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from harness import data
from harness.measure import NotInstalled, Trial, compare
from harness.peer import start_peer, warm_side
from harness.report import Row
from harness.settings import CORES, BenchError, Settings
from harness.shoal import job_side, write_job


@dataclasses.dataclass(frozen=True, eq=False)
class Close:
    """An answer that equals another if no number differs by more than `tolerance` of the greater, or of `floor`."""
    numbers: list[float]
    tolerance: float
    floor: float = 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Close) and len(self.numbers) == len(other.numbers) and all(
            abs(ours - theirs) <= self.tolerance * max(abs(ours), abs(theirs), self.floor)
            for ours, theirs in zip(self.numbers, other.numbers))

    def __str__(self) -> str:
        return f"{len(self.numbers)} numbers, starting {self.numbers[:6]}"


def _made(settings: Settings, what: str, *sizes: int) -> Path | None:
    def fill(folder: Path, _rng: object) -> None:
        with start_peer(settings, "numpy") as call:
            call(f"make_{what}", folder, *sizes)
    try:
        return data.cached(settings, f"{what}-{sizes[0]}", fill)
    except NotInstalled:
        return None


def _skipped(workload: str) -> Row:
    return Row(workload, "-", skipped="NumPy, which makes the input, is not installed; see bench/install-peers")


def pagerank(settings: Settings) -> Iterator[Row]:
    """Ten iterations, from the file to the ranks as text. Ray does not sync, so Shoal's sync is timed apart."""
    figures: dict[str, object] = {}

    def ranks_of(output: Path, trial: Trial) -> object:
        figures.update(peer_writing_seconds=trial.result)  # The peer's answer is asked for last.
        parts = sorted(output.glob("part-*"))
        return Close([float(field) for part in parts for field in part.read_text().split()], 1e-9)

    vertices = settings.scaled(500_000)
    if not (folder := _made(settings, "edges", vertices)):
        yield _skipped("pagerank")
        return
    for workload, name in (("pagerank_text", "edges.txt"), ("pagerank_npy", "edges.npy"),
                           ("pagerank_parquet", "edges.parquet")):
        job = write_job(settings, ranks={"operator": "pagerank", "options": {"iterations": 10}, "tasks": CORES,
                                         "input": {"files": folder / name}, "output": {"dir": settings.output}})
        row = compare(settings, workload, f"{10 * vertices} edges", shoal=job_side(settings, job, sync_apart=True),
                      peer=warm_side(settings, "ray", "pagerank", folder / name, 10, 0.85, settings.output),
                      peer_name="Ray", times_faster=2, answer=ranks_of)
        row.figures.update({} if row.skipped else figures)
        yield row


def logistic_regression(settings: Settings) -> Iterator[Row]:
    """Both sides fit to the minimum, from rows in memory, and the time is that of one of their passes."""
    count = settings.scaled(1_000_000)
    if not (folder := _made(settings, "rows", count, 100)):
        yield _skipped("logistic_regression")
        return
    file = folder / "rows.npy"
    job = write_job(settings, fit={"operator": "logistic_regression", "options": {"bias": False}, "tasks": CORES,
                                   "input": {"files": file}})
    figures: dict[str, object] = {}

    def fit() -> Trial:
        started = time.perf_counter()
        done = subprocess.run([settings.program, "run", job], capture_output=True, text=True)
        whole_seconds = time.perf_counter() - started
        if done.returncode or not (said := re.search(r"converged after (\d+) passes .* in (\S+) s", done.stderr)):
            raise BenchError(f"the fit failed:\n{done.stderr[-2000:]}")
        figures.update(passes=int(said[1]), whole_command_seconds=whole_seconds)
        return Trial(float(said[2]) / int(said[1]), [float(line.split()[1]) for line in done.stdout.splitlines()])

    @contextmanager
    def ray_side() -> Iterator[Callable[[], Trial]]:
        def run() -> Trial:
            trial: Any = call("logistic_regression")
            passes, weights = trial.result
            figures.update(peer_passes=passes)
            return Trial(trial.seconds / passes, weights)

        with start_peer(settings, "ray") as call:
            call("load_rows", file)
            yield run

    def weights_of(_output: Path, trial: Any) -> object:
        return Close(trial.result, 1e-3, floor=1)

    row = compare(settings, "logistic_regression", f"{count} x 100", shoal=nullcontext(fit), peer_name="Ray",
                  peer=ray_side(), times_faster=2, answer=weights_of)
    row.figures.update(figures)
    yield row
