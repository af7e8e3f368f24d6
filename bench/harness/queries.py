"""Timing a list of queries on a side that is started once for all of them."""
import functools
import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import sandbox
from harness.measure import SAMPLE_SECONDS, Measurement, Trial, execute, median_trial, sample_peak_mib
from harness.peer import start_peer
from harness.settings import BenchError, Settings
from harness.shoal import Workers, start_cluster


@dataclass(frozen=True)
class Table:
    name: str
    file: Path
    schema: str | None = None  # For a peer that is slow to find a CSV file's types.


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    tables: Sequence[Table] = ()
    dask_call: Sequence[object] = ()  # Dask has no SQL: the method that does the same, and its arguments.


Engine = AbstractContextManager[Callable[[Query], Trial]]  # Like a Side. A trial's result is a list of rows.
Results = dict[str, Measurement]  # By the query's name.


def tables_named_in(text: str, tables: Sequence[Table]) -> list[Table]:
    return [table for table in tables if re.search(rf"\b{table.name}\b", text)]


@contextmanager
def shoal_engine(settings: Settings, workers: Workers | None = None) -> Iterator[Callable[[Query], Trial]]:
    """Times the whole of `shoal sql`, which is embedded unless there are workers."""
    def run(command: list[str | Path], query: Query) -> Trial:
        tables = [f"--table={table.name}={table.file}" for table in query.tables]
        started = time.perf_counter()
        printed = execute([*command, "--format", "json", *tables, query.text])
        seconds = time.perf_counter() - started
        return Trial(seconds, [list(row.values()) for row in json.loads(printed)])

    if workers is None:
        yield functools.partial(run, [settings.program, "sql"])
    else:
        with start_cluster(settings, workers) as cluster:
            yield functools.partial(run, cluster.command("sql"))


@contextmanager
def sql_engine(settings: Settings, peer: str, queries: Sequence[Query]) -> Iterator[Callable[[Query], Trial]]:
    """The tables are declared beforehand, but each query reads their files."""
    with start_peer(settings, peer) as call:
        for table in {table for query in queries for table in query.tables}:
            call("add_table", table.name, table.file, table.schema)
        yield lambda query: call("query", query.text)


@contextmanager
def dask_engine(settings: Settings) -> Iterator[Callable[[Query], Trial]]:
    with start_peer(settings, "dask") as call:
        yield lambda query: call(*query.dask_call)


def measure_queries(settings: Settings, engine: Engine, queries: Sequence[Query],
                    sample_seconds: float = SAMPLE_SECONDS) -> Results:
    """A pass to warm up, in which memory is sampled, and then the timed ones."""
    try:
        with engine as run:
            peaks = [sample_peak_mib(functools.partial(run, query), sample_seconds) for query in queries]
            passes = [[run(query) for query in queries] for _ in range(settings.runs)]
    finally:
        sandbox.await_empty()
    return {query.name: Measurement(median_trial(trials), peak, trials[-1].result)
            for query, peak, trials in zip(queries, peaks, zip(*passes))}


def _cell(value: Any) -> float | str:
    """Decimals come as numbers from one side and as text from another."""
    try:
        return float(value)
    except (TypeError, ValueError):
        return str(value)


def _sorted_rows(answer: Any) -> list[list[float | str]]:
    """Sorted, as ties in an ORDER BY may fall either way."""
    rows = ([_cell(value) for value in row] for row in answer)
    return sorted(rows, key=lambda row: [(isinstance(cell, str), cell) for cell in row])


def _alike(ours: float | str, theirs: float | str) -> bool:
    if isinstance(ours, str) or isinstance(theirs, str):
        return ours == theirs
    # Sums depend on their order, and Spark rounds a quotient of decimals to six places.
    return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-6)


def check_answers(shoal: Results, other_name: str, other: Results) -> None:
    for name in shoal:
        ours, theirs = _sorted_rows(shoal[name].answer), _sorted_rows(other[name].answer)
        complaint = f"the answers to {name} differ: Shoal has {{}}, and {other_name} has {{}}"
        if len(ours) != len(theirs):
            raise BenchError(complaint.format(f"{len(ours)} rows", len(theirs)))
        for our_row, their_row in zip(ours, theirs):
            if len(our_row) != len(their_row) or not all(map(_alike, our_row, their_row)):
                raise BenchError(complaint.format(our_row, their_row))
