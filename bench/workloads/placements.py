"""The scheduler's placement rate, which bench/placement.cpp measures in one process."""
import json
from collections.abc import Iterator

from harness.measure import execute
from harness.report import Row
from harness.settings import BenchError, Settings


def placements(settings: Settings) -> Iterator[Row]:
    program = settings.program.with_name("bench_placement")
    if not program.exists():
        raise BenchError(f"no program at {program}; run cmake --build --preset release")
    for figures in map(json.loads, execute([program]).splitlines()):
        yield Row(figures.pop("workload", "placements"), str(figures.pop("size", "-")),
                  shoal_seconds=figures.pop("shoal_seconds", None), figures=figures)
