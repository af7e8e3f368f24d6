"""The scheduler's placement rate, which bench/placement.cpp measures in one process."""
import json
from collections.abc import Iterator

from harness.measure import execute
from harness.report import Row
from harness.settings import Settings


def placements(settings: Settings) -> Iterator[Row]:
    for figures in map(json.loads, execute([settings.beside_program("bench_placement")]).splitlines()):
        yield Row(figures.pop("workload", "placements"), str(figures.pop("size", "-")),
                  shoal_seconds=figures.pop("shoal_seconds", None), figures=figures)
