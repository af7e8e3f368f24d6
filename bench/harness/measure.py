"""Timing one side, and comparing two."""
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import answers, sandbox
from harness.report import Row, not_installed
from harness.settings import BenchError, Settings

SAMPLE_SECONDS = 0.002
SECONDS_A_RUN = 1  # Longer runs are timed fewer times.
LONG_SECONDS = 10  # Beside a run of this length, cold caches and the sampling of memory cost little.


@dataclass(frozen=True)
class Trial:
    """One run."""
    seconds: float
    result: object = None  # The answer of a workload that writes no output.
    sync_seconds: float | None = None  # Not part of `seconds`.


# Entering a side starts what it keeps warm, and gives the function that runs the workload once.
Side = AbstractContextManager[Callable[[], Trial]]


class NotInstalled(Exception):
    """Raised, with the peer's name, on starting it."""


def execute(command: Sequence[str | Path], given: str = "") -> str:
    """Returns what the command printed."""
    done = subprocess.run(command, input=given, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise BenchError(f"{command[0]} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def time_command(command: Sequence[str | Path], given: str = "") -> Trial:
    started = time.perf_counter()
    printed = execute(command, given)
    return Trial(time.perf_counter() - started, printed)


def time_shell(line: str, *arguments: object) -> Trial:
    return time_command(["sh", "-c", line, "sh", *map(str, arguments)])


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


def seconds_until(condition: Callable[[], object], what: str, pause_seconds: float = 0.001) -> float:
    started = time.perf_counter()
    while not condition():
        if time.perf_counter() - started > 60:
            raise BenchError(f"waited in vain until {what}")
        time.sleep(pause_seconds)
    return time.perf_counter() - started


def _sampled(run: Callable[[], Trial], closely: bool) -> tuple[Trial, float]:
    """With the peak memory. Reading that stalls its owner, so after the start it gets a fiftieth of the time."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        peak, started = 0.0, time.perf_counter()
        while not running.done():
            before = time.perf_counter()
            peak = max(peak, sandbox.memory_mib(sandbox.processes()))
            times_its_cost = 0 if closely else 3 if before - started < 0.5 else 50
            wait([running], max(SAMPLE_SECONDS, times_its_cost * (time.perf_counter() - before)))
        return running.result(), max(peak, sandbox.memory_mib(sandbox.processes()))


@dataclass(frozen=True)
class Measurement:
    median: Trial
    peak_mib: float
    answer: object = None

    def row(self, workload: str, size: str, peer: str | None, theirs: "Measurement | None") -> Row:
        row = Row(workload, size, shoal_seconds=self.median.seconds, shoal_peak_mib=self.peak_mib, peer=peer)
        if self.median.sync_seconds:
            row.figures["sync_seconds"] = self.median.sync_seconds
        if theirs:
            row.peer_seconds, row.peer_peak_mib = theirs.median.seconds, theirs.peak_mib
            row.ratio = theirs.median.seconds / self.median.seconds
        elif peer:
            row.skipped = not_installed(peer)
        return row


def measure_runs(settings: Settings, run: Callable[[], Trial], answer: answers.Answer, *, warm: bool = False,
                 closely: bool = False) -> Measurement:
    """A run in which memory is sampled, and then the timed ones, which nothing disturbs. On a system that is warm, a
    long first run is the only one."""
    def afresh() -> Trial:
        shutil.rmtree(settings.output, ignore_errors=True)
        return run()

    shutil.rmtree(settings.output, ignore_errors=True)
    first, peak_mib = _sampled(run, closely)
    trials = [first] if warm and not closely and first.seconds > LONG_SECONDS else []
    while len(trials) < settings.runs and sum(trial.seconds for trial in trials) < settings.runs * SECONDS_A_RUN:
        trials.append(afresh())
    # Of an even number, the faster of the middle two.
    median = sorted(trials, key=lambda trial: trial.seconds)[(len(trials) - 1) // 2]
    return Measurement(median, peak_mib, answer(settings.output, trials[-1].result))


def _measure(settings: Settings, side: Side, answer: answers.Answer) -> Measurement:
    try:
        with side as run:
            return measure_runs(settings, run, answer)
    finally:
        sandbox.await_empty()


def compare(settings: Settings, workload: str, size: str, *, shoal: Side, peer_name: str, peer: Side,
            times_faster: float | None = None, answer: answers.Answer = answers.returned) -> Row:
    """For two sides that start or time themselves in a way of their own. Others are cases of a race."""
    ours, theirs = _measure(settings, shoal, answer), None
    with suppress(NotInstalled):
        theirs = _measure(settings, peer, answer)
        if ours.answer != theirs.answer:
            raise BenchError(f"the answers differ: Shoal has {ours.answer}, and {peer_name} has {theirs.answer}")
    row = ours.row(workload, size, peer_name, theirs)
    return row.aim(times_faster) if times_faster else row
