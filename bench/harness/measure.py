"""Timing one side, and comparing two."""
import hashlib
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import sandbox
from harness.report import Row
from harness.settings import BenchError, Settings

SAMPLE_SECONDS = 0.002


@dataclass(frozen=True)
class Trial:
    """One run."""
    seconds: float
    result: object = None  # The answer of a workload that writes no output.
    sync_seconds: float | None = None  # Not part of `seconds`.


# Entering a side starts what it keeps warm, and gives the function that runs the workload once.
Side = AbstractContextManager[Callable[[], Trial]]
Answer = Callable[[Path, Trial], object]


class NotInstalled(Exception):
    """Raised on entering a peer's side."""


def trial_result(_output: Path, trial: Trial) -> object:
    return trial.result


def ordered_output(output: Path, _trial: Trial) -> object:
    digest = hashlib.sha256()
    for part in sorted(output.glob("part-*")):
        digest.update(part.read_bytes())
    return digest.hexdigest()


def unordered_output(output: Path, _trial: Trial) -> object:
    lines = sorted(line for part in output.glob("part-*") for line in part.read_bytes().splitlines())
    return len(lines), hashlib.sha256(b"\n".join(lines)).hexdigest()


def execute(command: Sequence[str | Path]) -> str:
    """Returns what the command printed."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchError(f"{command[0]} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def time_command(command: Sequence[str | Path]) -> float:
    started = time.perf_counter()
    execute(command)
    return time.perf_counter() - started


def time_first_line(command: Sequence[str | Path]) -> Trial:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout
        line = process.stdout.readline()
        seconds = time.perf_counter() - started
        _, complaint = process.communicate()
    if process.returncode != 0:
        raise BenchError(f"{command[0]} exited with {process.returncode}:\n{complaint[-2000:]}")
    return Trial(seconds, line.strip())


@contextmanager
def shell_side(line: str, *arguments: str | Path, result: object = None) -> Iterator[Callable[[], Trial]]:
    yield lambda: Trial(time_command(["sh", "-c", line, "sh", *arguments]), result)


def sample_peak_mib(run: Callable[[], Trial], pause_seconds: float = SAMPLE_SECONDS) -> float:
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        peak = 0.0
        while not running.done():
            peak = max(peak, sandbox.memory_mib(sandbox.processes()))
            time.sleep(pause_seconds)
        running.result()
    return peak


@dataclass(frozen=True)
class Measurement:
    median: Trial
    peak_mib: float
    answer: object


def median_trial(trials: Sequence[Trial]) -> Trial:
    return sorted(trials, key=lambda trial: trial.seconds)[len(trials) // 2]


def measure(settings: Settings, side: Side, answer: Answer) -> Measurement:
    """A run to warm up, one in which memory is sampled, and then the timed ones, which nothing disturbs."""
    try:
        with side as run:
            def afresh() -> Trial:
                shutil.rmtree(settings.output, ignore_errors=True)
                return run()

            afresh()
            peak_mib = sample_peak_mib(afresh)
            trials = [afresh() for _ in range(settings.runs)]
        return Measurement(median_trial(trials), peak_mib, answer(settings.output, trials[-1]))
    finally:
        sandbox.await_empty()


def compare(settings: Settings, workload: str, size: str, *, shoal: Side, peer_name: str, peer: Side,
            times_faster: float | None = None, answer: Answer = trial_result) -> Row:
    ours = measure(settings, shoal, answer)
    row = Row(workload, size, shoal_seconds=ours.median.seconds, shoal_peak_mib=ours.peak_mib, peer=peer_name)
    if ours.median.sync_seconds is not None:
        row.figures["sync_seconds"] = ours.median.sync_seconds
    if times_faster:
        row.target = f"{times_faster}x"
    try:
        theirs = measure(settings, peer, answer)
    except NotInstalled:
        row.skipped = f"{peer_name} is not installed; see bench/install-peers"
        return row
    if ours.answer != theirs.answer:
        raise BenchError(f"the answers differ: Shoal has {ours.answer}, and {peer_name} has {theirs.answer}")
    row.peer_seconds, row.peer_peak_mib = theirs.median.seconds, theirs.peak_mib
    row.ratio = theirs.median.seconds / ours.median.seconds
    if times_faster:
        row.met = row.ratio >= times_faster
    return row
