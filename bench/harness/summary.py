"""All rows that have a distributed peer, in one."""
from collections import defaultdict
from collections.abc import Iterable
from statistics import geometric_mean

from harness.report import DISTRIBUTED, Row

TARGET = 5


def ranked(rows: Iterable[Row]) -> dict[str, list[tuple[float, Row]]]:
    """By group, each with its ratio, from the worst."""
    groups = defaultdict(list)
    for row in rows:
        if row.ratio and row.peer in DISTRIBUTED and "_total/" not in row.workload:  # Its parts count.
            groups[row.group or row.workload].append((row.ratio, row))
    return {name: sorted(group, key=lambda pair: pair[0]) for name, group in groups.items()}


def closing_row(rows: Iterable[Row]) -> Row | None:
    """Each group counts once, so that one with many rows does not decide the mean."""
    if not (groups := ranked(rows).values()):
        return None
    pairs = [pair for group in groups for pair in group]
    worst_ratio, worst = min(pairs, key=lambda pair: pair[0])
    mean = geometric_mean(geometric_mean(ratio for ratio, _ in group) for group in groups)
    return Row("geometric_mean", f"{len(groups)} groups", ratio=mean, figures={
        "rows": len(pairs), "mean_of_rows": geometric_mean(ratio for ratio, _ in pairs),
        "rows_lost": sum(ratio < 1 for ratio, _ in pairs), "worst_ratio": worst_ratio,
        "worst": f"{worst.workload}, {worst.size}"}).aim(TARGET)
