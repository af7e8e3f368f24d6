"""The operators on inputs that nothing was tuned to, and on a slow network."""
import dataclasses
import gzip
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from harness import data, network
from harness.race import Case, race, run_cases
from harness.report import Row
from harness.settings import CORES, Settings
from harness.shoal import TWO_WORKERS
from workloads import scheduling
from workloads.operators import USUAL_LINES, USUAL_RECORDS, as_job, count_case, sort_case, word_count_case

# Greek, Cyrillic, Arabic, Devanagari and Han, which take two or three bytes a letter.
SCRIPTS = ["".join(map(chr, range(first, first + letters)))
           for first, letters in ((0x3B1, 25), (0x430, 32), (0x627, 20), (0x915, 37), (0x4E00, 3000))]

# The number of lines, and what makes them.
SHAPES: dict[str, tuple[int, Callable[[random.Random, int], Iterable[bytes]]]] = {
    "equal": (1_000_000, lambda rng, count: data.random_lines(rng, count, 100, shared=99)),
    "distinct": (1_000_000, lambda rng, count: data.random_lines(rng, count, 100)),
    "sorted": (1_000_000, lambda rng, count: sorted(b"".join(data.random_lines(rng, count, 100)).splitlines(True))),
    "shared_prefix": (1_000_000, lambda rng, count: data.random_lines(rng, count, 100, shared=90)),
    "short": (5_000_000, lambda rng, count: data.random_lines(rng, count, 4)),
    "long": (100, lambda rng, count: data.random_lines(rng, count, 1_000_000)),
    "not_latin": (2_000_000, lambda rng, count: data.phrases(rng, count, 2, SCRIPTS)),
}


def _shapes(settings: Settings) -> Iterator[tuple[str, Path]]:
    for shape, (usual, make) in SHAPES.items():
        count = max(settings.scaled(usual), CORES)
        yield shape, data.one_file(settings, f"{shape}-{count}.txt", lambda rng: make(rng, count))


@race
def sort_shapes(settings: Settings) -> Iterator[Case]:
    return (as_job(sort_case(settings, f"sort_{shape}", file)) for shape, file in _shapes(settings))


@race
def count_shapes(settings: Settings) -> Iterator[Case]:
    return (as_job(count_case(settings, f"count_{shape}", file)) for shape, file in _shapes(settings))


@race
def one_gzip(settings: Settings) -> Iterator[Case]:
    text = data.text(settings, settings.scaled(3_000_000))
    file = data.one_file(settings, f"{text.name}.txt.gz", lambda _rng: [
        gzip.compress(b"".join(part.read_bytes() for part in sorted(text.iterdir())), compresslevel=1)])
    yield as_job(word_count_case(settings, "word_count_gzip", file))


def slow_network(settings: Settings) -> Iterator[Row]:
    """Ray's two nodes are on the same hosts as Shoal's workers."""
    text = data.text(settings, settings.scaled(USUAL_LINES))
    records = data.records(settings, settings.scaled(USUAL_RECORDS))
    cases = [scheduling.chain_case("chain", settings.scaled(200)), word_count_case(settings, "word_count", text),
             sort_case(settings, "sort", records)]
    with network.delayed_hosts(TWO_WORKERS.count, delay_seconds=0.001) as hosts:
        join = ("spread_over", network.HEAD, [dataclasses.astuple(host) for host in hosts])
        outcomes = run_cases(settings, (
            as_job(case, sites={"delayed": dataclasses.replace(TWO_WORKERS, hosts=hosts)}, targets={},
                   peers={"Ray": case.peers["Ray"]}, prepare_peers={"Ray": [join]}) for case in cases))
    for outcome in outcomes:
        yield from outcome.rows()
