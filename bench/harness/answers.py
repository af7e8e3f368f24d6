"""What a run has written or returned, in a form that equals another side's if the two agree."""
import csv
import io
import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from harness.settings import MIB

Answer = Callable[[Path, Any], object]  # From the output's folder and the trial's result.
TABLE = "part-0.tsv"  # The one kind of output that has a header.


def returned(_output: Path, result: Any) -> object:
    return result


def printed_lines(_output: Path, text: str) -> object:
    """In any order."""
    lines = text.splitlines()
    return len(lines), sum(map(hash, lines))


def printed_total(_output: Path, text: object) -> object:
    return sum(map(int, str(text).split()))


def _parts(output: Path) -> Iterator[BinaryIO]:
    for part in sorted(output.glob("part-*")):
        with open(part, "rb") as file:
            if part.name == TABLE:
                file.readline()
            yield file


def ordered_output(output: Path, _result: Any) -> object:
    size = checksum = 0
    for file in _parts(output):
        while block := file.read(MIB):
            size, checksum = size + len(block), zlib.crc32(block, checksum)
    return size, checksum


def unordered_output(output: Path, _result: Any) -> object:
    return sum(sum(map(hash, file)) for file in _parts(output))


@dataclass(frozen=True, eq=False)
class Close:
    """Equals another if their texts are the same, and their numbers within either tolerance."""
    values: Sequence[float | str]
    relative: float
    absolute: float = 0

    def _alike(self, ours: float | str, theirs: float | str) -> bool:
        if isinstance(ours, str) or isinstance(theirs, str):
            return ours == theirs
        return math.isclose(ours, theirs, rel_tol=self.relative, abs_tol=self.absolute)

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, Close) and len(self.values) == len(other.values)
                and all(map(self._alike, self.values, other.values)))

    def __str__(self) -> str:
        return f"{len(self.values)} values, starting {self.values[:6]}"


def output_numbers(output: Path, _result: Any) -> object:
    return Close([number for file in _parts(output) for number in map(float, file.read().split())], 1e-9)


def _cell(value: Any) -> float | str:
    """Decimals come as numbers from one side and as text from another."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return "" if value is None else str(value)


def table(_output: Path, result: Any) -> object:
    """From CSV or a list of rows. They are sorted, as ties in an ORDER BY may fall either way."""
    rows = list(csv.reader(io.StringIO(result)))[1:] if isinstance(result, str) else result
    cells = sorted(([_cell(value) for value in row] for row in rows),
                   key=lambda row: [(isinstance(cell, str), cell) for cell in row])
    # Sums depend on their order, and Spark rounds a quotient of decimals to six places.
    return Close([cell for row in cells for cell in row], 1e-9, 1e-6)
