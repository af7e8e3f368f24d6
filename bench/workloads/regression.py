"""Logistic regression, on one rank a core, beside as many Ray actors that run NumPy."""
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from harness import data
from harness.answers import Close
from harness.measure import Trial, compare
from harness.peer import start_peer
from harness.report import Row
from harness.settings import CORES, BenchError, Settings
from harness.shoal import write_job


def logistic_regression(settings: Settings) -> Iterator[Row]:
    """Both sides fit to the minimum, from rows in memory, and the time is that of one of their passes."""
    count = settings.scaled(1_000_000)
    made = data.made_by(settings, "NumPy", f"rows-{count}", lambda folder: [("make_rows", folder, count, 100)])
    file = made / "rows.npy"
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

        with start_peer(settings, "Ray") as call:
            call("load_rows", file)
            yield run

    row = compare(settings, "logistic_regression", f"{count} x 100", shoal=nullcontext(fit), peer_name="Ray",
                  peer=ray_side(), times_faster=2, answer=lambda _output, weights: Close(weights, 1e-3, 1e-3))
    row.figures.update(figures)
    yield row
