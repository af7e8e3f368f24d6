"""What Ray's tasks do with text and tables, by Arrow's kernels on one thread."""
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import compute, csv, parquet

from harness.settings import CORES, MIB

Split = tuple[str, int, int]  # A file, and which of how many shares of it.
LINES = {"read_options": csv.ReadOptions(column_names=["line"], use_threads=False, block_size=16 * MIB),
         "convert_options": csv.ConvertOptions(column_types={"line": "string"}, check_utf8=False)}


def _line_start(text: mmap.mmap, offset: int) -> int:
    return offset and text.find(b"\n", offset - 1) + 1


def _mapped(file: str) -> mmap.mmap:
    with open(file, "rb") as opened:
        return mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)


def splits(source: str) -> Iterator[Any]:
    """A gzip file cannot be divided, so it comes as tables while it is unpacked."""
    if source.endswith(".gz"):
        return (pyarrow.table(batch) for batch in csv.open_csv(source, **LINES))
    if Path(source).is_dir():
        return ((str(file), 0, 1) for file in sorted(Path(source).iterdir()))
    return ((source, share, CORES) for share in range(CORES))


def _text(split: Split) -> Any:
    file, share, shares = split
    text = _mapped(file)
    begin, end = (_line_start(text, len(text) * index // shares) for index in (share, share + 1))
    return pyarrow.py_buffer(text)[begin:end]


def lines(split: Any) -> Any:
    return (split if isinstance(split, pyarrow.Table) else csv.read_csv(_text(split), **LINES))["line"]


def read_table(split: Split, columns: list[str] | None = None) -> Any:
    """Parquet, CSV with a header, or else pairs of numbers."""
    file, share, shares = split
    if file.endswith(".parquet"):
        source = parquet.ParquetFile(file)
        return source.read_row_groups(range(share, source.num_row_groups, shares), columns, use_threads=False)
    is_csv = file.endswith(".csv")
    names = _mapped(file).readline().decode().strip().split(",") if is_csv else ["source", "target"]
    return csv.read_csv(_text(split), csv.ReadOptions(column_names=names, skip_rows=int(is_csv and not share),
                                                      use_threads=False, block_size=16 * MIB),
                        csv.ParseOptions(delimiter="," if is_csv else " "),
                        csv.ConvertOptions(include_columns=columns))


def write(table: Any, output: str, part: int = 0) -> None:
    Path(output).mkdir(exist_ok=True)
    csv.write_csv(table, f"{output}/part-{part:05}",
                  csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))


def _counts(values: Any) -> Any:
    return pyarrow.Table.from_struct_array(compute.value_counts(values))


def count_lines(split: Any) -> Any:
    return _counts(lines(split))


def count_words(split: Any) -> Any:
    return _counts(compute.list_flatten(compute.split_pattern(lines(split), " ")))


def count_column(split: Split, column: str) -> Any:
    return _counts(read_table(split, [column])[column])


def distinct_lines(split: Split) -> Any:
    return compute.unique(lines(split))


def column_totals(split: Split) -> list[int]:
    return [compute.sum(column, min_count=0).as_py() for column in read_table(split).columns]


def pivots(file: str) -> list[bytes]:
    """They part the lines into a range for each core."""
    text, each = _mapped(file), 50
    starts = (_line_start(text, len(text) * index // (each * CORES)) for index in range(each * CORES))
    return sorted(text[start:start + 256].partition(b"\n")[0] for start in starts)[each::each]


def ranges(split: Split, bounds: list[bytes]) -> Iterator[Any]:
    rest = lines(split)
    for bound in bounds:
        below = compute.less(rest.cast("binary"), bound)
        yield rest.filter(below)
        rest = rest.filter(compute.invert(below))
    yield rest


def write_sorted(output: str, part: int, *pieces: Any) -> None:
    whole = pyarrow.chunked_array([chunk for piece in pieces for chunk in piece.chunks], "string").combine_chunks()
    write(pyarrow.table({"line": whole.sort()}), output, part)
