"""Cases, each run in all its ways on Shoal and on all its peers.

One system is alive at a time, so that all memory is its own. A peer is started once for all the cases."""
import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from harness import answers, sandbox
from harness.measure import Measurement, NotInstalled, measure_runs
from harness.peer import MODULES, start_peer
from harness.report import DISTRIBUTED, Row, not_installed
from harness.settings import BenchError, Settings
from harness.shoal import TWO_WORKERS, Client, Way, Workers, start_client

Call = tuple[object, ...]  # The name of a peer's method and its arguments, or a shell line and its arguments.
Sites = Mapping[str, Workers | None]
CLUSTER: Sites = {"cluster": TWO_WORKERS}
LIMIT_SLACK_MIB = 64


@dataclass(frozen=True)
class Case:
    name: str
    size: str
    ways: Mapping[str, Way]  # By interface.
    peers: Mapping[str, Call]
    answer: answers.Answer
    sites: Sites = field(default_factory=lambda: {"embedded": None, "cluster": TWO_WORKERS})
    # For a side such as "job/embedded": a peer, and how many times faster Shoal is to be.
    targets: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    memory_limit_mib: int | None = None  # A target in place of speed.
    prepare: Callable[[Client], object] = lambda _client: None  # Untimed, as is the next.
    prepare_peers: Mapping[str, Sequence[Call]] = field(default_factory=dict)
    figures: Mapping[str, object] = field(default_factory=dict)


@dataclass
class Outcome:
    case: Case
    ours: dict[str, Measurement] = field(default_factory=dict)
    theirs: dict[str, Measurement] = field(default_factory=dict)
    _first: tuple[str, object] | None = None

    def add(self, side: str, measurement: Measurement) -> None:
        """Keeps only the first answer, since answers can be large."""
        self._first = self._first or (side, measurement.answer)
        first_side, expected = self._first
        if measurement.answer != expected:
            raise BenchError(f"the answers to {self.case.name} differ: {first_side} has {expected}, "
                             f"and {side} has {measurement.answer}")
        (self.theirs if side in self.case.peers else self.ours)[side] = dataclasses.replace(measurement, answer=None)

    def _fastest(self, names: Iterable[str]) -> str | None:
        return min(((self.theirs[name].median.seconds, name) for name in names if name in self.theirs),
                   default=(0, None))[1]

    def row(self, side: str) -> Row:
        """Beside the fastest distributed peer, with the fastest of the others among its figures."""
        case, ours = self.case, self.ours[side]
        local = self._fastest(case.peers.keys() - DISTRIBUTED)
        peer = self._fastest(DISTRIBUTED) or local
        row = ours.row(f"{case.name}/{side}", case.size, peer, self.theirs.get(peer or ""))
        ratios = {name: theirs.median.seconds / ours.median.seconds for name, theirs in self.theirs.items()}
        if local and local != peer:
            row.figures.update(local_peer=local, local_seconds=self.theirs[local].median.seconds,
                               local_peak_mib=self.theirs[local].peak_mib, local_ratio=ratios[local])
        row.figures.update({f"{name.lower().replace(' ', '_')}_seconds": theirs.median.seconds
                            for name, theirs in self.theirs.items() if name not in (peer, local)}, **case.figures)
        if missing := [name for name in case.peers if name not in self.theirs]:
            row.skipped = not_installed(*missing)
        rival, times = case.targets.get(side, (peer or "", 1))
        if case.memory_limit_mib:
            row.target = f"{case.memory_limit_mib} + {LIMIT_SLACK_MIB} MiB"
            row.met = ours.peak_mib <= case.memory_limit_mib + LIMIT_SLACK_MIB
        elif rival in ratios:
            row.target, row.met = f"{times:.3g}x {rival}", ratios[rival] >= times
        return row

    def rows(self) -> Iterator[Row]:
        return map(self.row, self.ours)


def _run_shoal(settings: Settings, outcome: Outcome) -> None:
    case = outcome.case
    for site, workers in case.sites.items():
        for interface, way in case.ways.items():
            with start_client(settings, workers) as client:
                case.prepare(client)
                # A case's very first run may have to bring its input into the page cache.
                measurement = measure_runs(settings, functools.partial(way, client), case.answer,
                                           warm=bool(outcome.ours), closely=bool(case.memory_limit_mib))
                outcome.add(f"{interface}/{site}", measurement)
            sandbox.await_empty()


def _run_peer(settings: Settings, name: str, outcomes: Sequence[Outcome]) -> None:
    practised = set()
    with suppress(NotInstalled), start_peer(settings, name) as call:
        for outcome in outcomes:
            case = outcome.case
            for step in case.prepare_peers.get(name, ()):
                call(*step)
            # A JVM's or a worker's first run of some code is slow, so it never counts.
            timed = case.peers[name]
            outcome.add(name, measure_runs(settings, functools.partial(call, *timed), case.answer,
                                           warm=timed[0] in practised))
            practised.add(timed[0])
            if name in MODULES:
                call("release_memory")
    sandbox.await_empty()


def run_cases(settings: Settings, cases: Iterable[Case]) -> list[Outcome]:
    outcomes = [Outcome(case) for case in cases if re.search(settings.only, case.name)]
    for outcome in outcomes:
        _run_shoal(settings, outcome)
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.case.peers):
        _run_peer(settings, name, [outcome for outcome in outcomes if name in outcome.case.peers])
    return outcomes


def race(cases_of: Callable[[Settings], Iterable[Case]]) -> Callable[[Settings], Iterator[Row]]:
    """Makes a workload of a function that gives cases, which it should do from the smallest up."""
    def workload(settings: Settings) -> Iterator[Row]:
        for outcome in run_cases(settings, cases_of(settings)):
            yield from outcome.rows()
    return workload
