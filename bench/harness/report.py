"""A row of results, as text or JSON."""
import json
from dataclasses import asdict, dataclass, field, fields

DISTRIBUTED = frozenset({"Ray", "Dask", "Spark", "openmpi", "mpich"})


@dataclass
class Row:
    workload: str
    size: str
    shoal_seconds: float | None = None
    shoal_peak_mib: float | None = None
    peer: str | None = None
    peer_seconds: float | None = None
    peer_peak_mib: float | None = None
    ratio: float | None = None  # How many times faster Shoal is.
    target: str | None = None
    met: bool | None = None
    skipped: str | None = None
    group: str | None = None  # The name under which bench/run makes this row.
    figures: dict[str, object] = field(default_factory=dict)  # Those of this workload alone.

    def aim(self, times_faster: float) -> "Row":
        self.target = f"{times_faster:.3g}x"
        self.met = None if self.ratio is None else self.ratio >= times_faster
        return self


def not_installed(*peers: str) -> str:
    return f"not installed: {', '.join(peers)}; see bench/install-peers"


def as_json(row: Row) -> str:
    values = asdict(row)
    figures = values.pop("figures")
    return json.dumps({**values, **figures})


def from_json(line: str) -> Row:
    figures = json.loads(line)
    return Row(**{key.name: figures.pop(key.name) for key in fields(Row) if key.name in figures}, figures=figures)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 1000 else f"{value:.0f}"
    return "-" if value is None else str(value)


def _line(*cells: object) -> str:
    return "{:<38} {:>16} {:>8} {:>6}  {:<8} {:>7} {:>6} {:>6}  {}".format(*map(_cell, cells)).rstrip()


HEADING = _line("workload", "size", "Shoal s", "MiB", "peer", "peer s", "MiB", "ratio", "target")


def as_text(row: Row) -> str:
    verdict = row.target if row.met is None else f"{row.target}: {'met' if row.met else 'MISSED'}"
    notes = [f"{name} {_cell(value)}" for name, value in row.figures.items()]
    if row.skipped:
        notes.append(f"skipped: {row.skipped}")
    line = _line(row.workload, row.size, row.shoal_seconds, row.shoal_peak_mib, row.peer, row.peer_seconds,
                 row.peer_peak_mib, row.ratio, verdict)
    return f"{line}\n    {', '.join(notes)}" if notes else line
