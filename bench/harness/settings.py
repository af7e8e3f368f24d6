"""What one workload is given."""
import os
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
MIB = 1 << 20


class BenchError(Exception):
    """A side failed, or the answers differ."""


@dataclass(frozen=True)
class Settings:
    program: Path
    peers: Path
    data: Path
    scratch: Path  # Empty at the start, and removed at the end.
    scale: float
    runs: int
    only: str = ""  # A pattern that the name of a case must hold.

    @property
    def output(self) -> Path:
        """The folder that a side writes. It is absent at the start of each run."""
        return self.scratch / "output"

    def beside_program(self, name: str) -> Path:
        path = self.program.with_name(name)
        if not path.exists():
            raise BenchError(f"no program at {path}; run cmake --build --preset release")
        return path

    def scaled(self, count: float) -> int:
        return max(1, round(count * self.scale))
