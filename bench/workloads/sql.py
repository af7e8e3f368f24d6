"""Queries, from the files to the answer. Shoal's time is the whole of `shoal sql`, which divides the query as it
sees fit. A peer's is that of one call in a process that is already running."""
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness import data
from harness.measure import SAMPLE_SECONDS, Measurement, NotInstalled, Trial
from harness.peer import start_peer
from harness.queries import (Query, Results, Table, check_answers, dask_engine, measure_queries, shoal_engine,
                             sql_engine, tables_named_in)
from harness.report import Row
from harness.settings import MIB, Settings
from harness.shoal import TWO_WORKERS

PRIME = 2_654_435_761  # Multiplying by it, modulo a smaller count, permutes the numbers below that count.
FORMATS = {"parquet": 2, "csv": 1}  # How many times faster Shoal is to be on each.


def _missing(name: str) -> str:
    return f"{name} is not installed; see bench/install-peers"


def _saved(settings: Settings, name: str, queries_by_file: Mapping[str, str]) -> Path:
    def fill(folder: Path, _rng: object) -> None:
        with start_peer(settings, "duckdb") as call:
            for file, query in queries_by_file.items():
                call("save", query, folder / file)
    return data.cached(settings, name, fill)


def _random(column: int, row: str = "range") -> str:
    """SQL for 63 bits that depend on nothing but the column's number, which is below 64, and the row's."""
    return f"(hash(({row}) * 64 + {column}) >> 1)::BIGINT"


def _measure_peer(settings: Settings, name: str, queries: Sequence[Query]) -> Results:
    engine = dask_engine(settings) if name == "Dask" else sql_engine(
        settings, {"DuckDB": "duckdb", "Spark": "pyspark"}[name], queries)
    # Reading the size of gigabytes of heap stalls its owner, and such heaps change slowly.
    return measure_queries(settings, engine, queries, SAMPLE_SECONDS if name == "DuckDB" else 0.2)


def _row(workload: str, size: str, ours: Measurement, peer_name: str, theirs: Measurement | None) -> Row:
    row = Row(workload, size, shoal_seconds=ours.median.seconds, shoal_peak_mib=ours.peak_mib, peer=peer_name)
    if theirs:
        row.peer_seconds, row.peer_peak_mib = theirs.median.seconds, theirs.peak_mib
        row.ratio = theirs.median.seconds / ours.median.seconds
    else:
        row.skipped = _missing(peer_name)
    return row


def _total(results: Results) -> Measurement:
    return Measurement(Trial(sum(result.median.seconds for result in results.values())),
                       max(result.peak_mib for result in results.values()), None)


def _aim(row: Row, target: str, least_ratio: float) -> Row:
    row.target = target
    if row.ratio is not None:
        row.met = row.ratio >= least_ratio
    return row


def _query_row(workload: str, size: str, query: str, sides: Mapping[str, Results], rivals: Sequence[str]) -> Row:
    """Beside the fastest rival, which is not known while one is missing."""
    seconds = {name: results[query].median.seconds for name, results in sides.items()}
    rival = min(rivals, key=lambda name: seconds.get(name, 0))
    row = _row(f"{workload}_{query}", size, sides["Shoal"][query], rival,
               sides[rival][query] if rival in sides else None)
    row.figures = {f"{name.lower()}_seconds": seconds[name] for name in sides if name not in ("Shoal", rival)}
    return row


def _total_rows(settings: Settings, workload: str, size: str, sides: Mapping[str, Results]) -> Iterator[Row]:
    totals = {name: _total(results) for name, results in sides.items()}
    yield _aim(_row(f"{workload}_total", size, totals["Shoal"], "Spark", totals.get("Spark")), "5x", 5)
    yield _aim(_row(f"{workload}_total_duckdb", size, totals["Shoal"], "DuckDB", totals.get("DuckDB")),
               "1.6x its time at most", 1 / 1.6)

    start_up = _total(measure_queries(settings, shoal_engine(settings), [Query("start", "SELECT 1")])).median.seconds
    row = _row(f"{workload}_total_embedded", size, totals["embedded"], "DuckDB", totals.get("DuckDB"))
    row.target = "1.15x its time at most, plus start-up"
    row.figures["start_up_seconds"] = start_up
    if row.peer_seconds is not None:
        allowed = 1.15 * row.peer_seconds + len(sides["embedded"]) * start_up
        row.figures["allowed_seconds"] = allowed
        row.met = totals["embedded"].median.seconds <= allowed
    yield row


def _compare(settings: Settings, workload: str, size: str, aims: Sequence[tuple[Query, int]],
             rivals: Sequence[str]) -> Iterator[Row]:
    """Each query comes with how many times faster than its rivals Shoal is to be."""
    queries = [query for query, _ in aims]
    sides = {"Shoal": measure_queries(settings, shoal_engine(settings, TWO_WORKERS), queries),
             "embedded": measure_queries(settings, shoal_engine(settings), queries)}
    check_answers(sides["Shoal"], "embedded Shoal", sides["embedded"])
    for name in ("DuckDB", *rivals):
        with suppress(NotInstalled):
            sides[name] = _measure_peer(settings, name, queries)
            check_answers(sides["Shoal"], name, sides[name])
    for query, times_faster in aims:
        yield _aim(_query_row(workload, size, query.name, sides, rivals), f"{times_faster}x", times_faster)
    yield from _total_rows(settings, workload, size, sides)


def _sales_and_items(settings: Settings, sales: int, items: int) -> Path:
    tables = {
        "sales": f"""SELECT printf('shop%02d', {_random(0)} % 100) AS shop, {_random(1)} % {items} AS item,
                            1 + {_random(2)} % 99 AS units, {_random(3)} % 100000000 / 1e6 AS price
                     FROM range({sales})""",
        "items": f"""SELECT range * {PRIME} % {items} AS item, {_random(4)} % 50 AS kind,
                            1 + {_random(5)} % 9 AS weight
                     FROM range({items}) ORDER BY {_random(6)}""",
    }
    return _saved(settings, f"sales-{sales}",
                  {f"{name}.{extension}": query for name, query in tables.items() for extension in FORMATS})


def _sales_queries(folder: Path, extension: str) -> Iterator[Query]:
    """The groups are folded to one row, so that printing them is not what is timed."""
    def folded(units: str, source: str, key: str) -> str:
        groups = f"SELECT {key}, sum({units}) AS total, avg(price) AS mean FROM {source} GROUP BY {key}"
        return f"SELECT count(*), sum(CAST(total AS DOUBLE) * total), sum(mean) FROM ({groups})"

    sales = Table(f"sales_{extension}", folder / f"sales.{extension}",
                  "shop STRING, item BIGINT, units BIGINT, price DOUBLE")
    items = Table(f"items_{extension}", folder / f"items.{extension}", "item BIGINT, kind BIGINT, weight BIGINT")
    for name, key in (("group_100", "shop"), ("group_1m", "item")):
        yield Query(f"{name}_{extension}", folded("units", sales.name, key), [sales], ["group", sales.file, key])
    # The hint is for Spark, and a comment to the others.
    joined = f"(SELECT /*+ BROADCAST({items.name}) */ * FROM {sales.name} JOIN {items.name} USING (item))"
    yield Query(f"join_{extension}", folded("units * weight", joined, "kind"), [sales, items],
                ["join", sales.file, items.file])


def group_and_join(settings: Settings) -> Iterator[Row]:
    sales = settings.scaled(10_000_000)
    size = f"{sales} rows"
    try:
        folder = _sales_and_items(settings, sales, settings.scaled(1_000_000))
    except NotInstalled:
        yield Row("sql", size, skipped=_missing("DuckDB"))
        return
    aims = [(query, times_faster) for extension, times_faster in FORMATS.items()
            for query in _sales_queries(folder, extension)]
    yield from _compare(settings, "sql", size, aims, ["Spark", "Dask"])


def tpch(settings: Settings) -> Iterator[Row]:
    def fill(folder: Path, _rng: object) -> None:
        with start_peer(dataclasses.replace(settings, peers=Path(f"{settings.peers}-tpch")), "duckdb") as call:
            call("save_tpch", settings.scale, folder)

    size = f"scale {settings.scale:g}"
    try:
        folder = data.cached(settings, f"tpch-{settings.scale:g}", fill)
    except NotInstalled:
        yield Row("tpch", size, skipped=_missing("the TPC-H generator"))
        return
    tables = [Table(file.stem, file) for file in sorted(folder.glob("*.parquet"))]
    texts = {file.stem: file.read_text() for file in sorted(folder.glob("*.sql"))}
    aims = [(Query(name, text, tables_named_in(text, tables)), FORMATS["parquet"]) for name, text in texts.items()]
    yield from _compare(settings, "tpch", size, aims, ["Spark"])


def join_beyond_memory(settings: Settings) -> Iterator[Row]:
    """Two equal tables hold five times the workers' memory in random 8-byte values. The answer needs each of those
    after the join. The peak counts the scheduler and the client too. DuckDB, which confirms the answer, has no limit.
    """
    workers = dataclasses.replace(TWO_WORKERS, memory_mib=256)
    memory_mib = workers.count * workers.memory_mib
    columns = 16
    rows = settings.scaled(5 * memory_mib * MIB // (2 * columns * 8))
    size = f"{2 * rows * columns * 8 / MIB:.0f} MiB"

    def table(row: str, first_column: int) -> str:
        values = ", ".join(f"{_random(first_column + column)} AS v{column}" for column in range(1, columns))
        return f"SELECT {_random(0, row)} AS id, {values} FROM range({rows})"

    try:
        folder = _saved(settings, f"pairs-{rows}", {"a.parquet": table("range", 0),
                                                    "b.parquet": table(f"range * {PRIME} % {rows}", columns)})
    except NotInstalled:
        yield Row("join_beyond_memory", size, skipped=_missing("DuckDB"))
        return
    lesser = " + ".join(f"(a.v{column} < b.v{column})::INTEGER" for column in range(1, columns))
    query = Query("join_beyond_memory", f"SELECT count(*), sum({lesser}) AS lesser FROM a JOIN b USING (id)",
                  [Table(name, folder / f"{name}.parquet") for name in "ab"])
    ours = measure_queries(settings, shoal_engine(settings, workers), [query])
    theirs: Results = {}
    with suppress(NotInstalled):
        theirs = _measure_peer(settings, "DuckDB", [query])
        check_answers(ours, "DuckDB", theirs)
    row = _row(query.name, size, ours[query.name], "DuckDB", theirs.get(query.name))
    row.target, row.met = f"{memory_mib} + 64 MiB", ours[query.name].peak_mib <= memory_mib + 64
    yield row
