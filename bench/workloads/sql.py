"""Queries, from the files to the answer. Shoal divides each query as it sees fit."""
import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from harness import answers, data
from harness.measure import Measurement, Trial, measure_runs
from harness.race import Call, Case, race, run_cases
from harness.report import Row
from harness.settings import MIB, Settings
from harness.shoal import TWO_WORKERS, Client, job, sql

PRIME = 2_654_435_761  # Multiplying by it, modulo a smaller count, permutes the numbers below that count.
FORMATS = {"parquet": 2, "csv": 1}  # How many times faster than Spark and Dask Shoal is to be on each.
# Without these, Spark would read all of a CSV file to find the types.
SCHEMAS = {"sales": "shop STRING, item BIGINT, units BIGINT, price DOUBLE",
           "items": "item BIGINT, kind BIGINT, weight BIGINT"}


def _saved(settings: Settings, name: str, queries_by_file: Mapping[str, str]) -> Path:
    return data.made_by(settings, "DuckDB", name,
                        lambda folder: [("save", query, folder / file) for file, query in queries_by_file.items()])


def _random(column: int, row: str = "range") -> str:
    """SQL for 63 bits that depend on nothing but the column's number, which is below 1,024, and the row's."""
    return f"(hash(({row}) * 1024 + {column}) >> 1)::BIGINT"


def _case(name: str, size: str, query: str, tables: Mapping[str, Path], engines: Sequence[str],
          dask: Call = (), with_job: bool = False) -> Case:
    """Dask has no SQL, so it gets the method that does the same. The engines' tables are declared beforehand, but each
    query reads their files."""
    ways = {"sql": sql(query, tables)}
    if with_job:
        ways["job"] = job(query={"sql": query, "inputs": {table: {"files": file} for table, file in tables.items()}})
    peers: dict[str, Call] = {engine: ("query", query) for engine in engines}
    declare = [("add_table", table, file, SCHEMAS.get(table)) for table, file in tables.items()]
    return Case(name, size, ways, {**peers, "Dask": dask} if dask else peers, answers.table,
                prepare_peers={engine: declare for engine in engines})


def _total(measurements: Sequence[Measurement]) -> Measurement:
    return Measurement(Trial(sum(one.median.seconds for one in measurements)),
                       max(one.peak_mib for one in measurements))


def _with_totals(settings: Settings, workload: str, aims: Iterable[tuple[Case, int]]) -> Iterator[Row]:
    """Each case comes with how many times faster than its distributed peers Shoal is to be on a cluster."""
    cases = {case.name: (case, times) for case, times in aims}
    if not (outcomes := run_cases(settings, (case for case, _ in cases.values()))):
        return
    for outcome in outcomes:
        yield outcome.row("sql/embedded")
        yield outcome.row("sql/cluster").aim(cases[outcome.case.name][1])
    sides = [{**outcome.ours, **outcome.theirs} for outcome in outcomes]
    totals = {name: _total([side[name] for side in sides]) for name in sides[0]}

    def total(site: str, peer: str) -> Row:
        return totals[f"sql/{site}"].row(f"{workload}_total/sql/{site}", outcomes[0].case.size, peer, totals.get(peer))

    yield total("cluster", "Spark").aim(5)
    yield total("cluster", "DuckDB").aim(1 / 1.6)
    start_up = measure_runs(settings, lambda: sql("SELECT 1", {})(Client(settings, None)), answers.table).median.seconds
    row = total("embedded", "DuckDB")
    row.target, row.figures["start_up_seconds"] = "1.15x its time at most, plus start-up", start_up
    if row.peer_seconds is not None:
        row.figures["allowed_seconds"] = allowed = 1.15 * row.peer_seconds + len(outcomes) * start_up
        row.met = totals["sql/embedded"].median.seconds <= allowed
    yield row


def sales_and_items(settings: Settings, sales: int, extension: str) -> Path:
    items = max(1, sales // 10)
    return _saved(settings, f"sales-{sales}-{extension}", {
        f"sales.{extension}": f"""SELECT printf('shop%02d', {_random(0)} % 100) AS shop, {_random(1)} % {items} AS item,
                                         1 + {_random(2)} % 99 AS units, {_random(3)} % 100000000 / 1e6 AS price
                                  FROM range({sales})""",
        f"items.{extension}": f"""SELECT range * {PRIME} % {items} AS item, {_random(4)} % 50 AS kind,
                                         1 + {_random(5)} % 9 AS weight
                                  FROM range({items}) ORDER BY {_random(6)}"""})


def _sales_cases(settings: Settings, suffix: str, rows: int, extension: str, engines: Sequence[str],
                 with_job: bool = False) -> Iterator[Case]:
    """There are 100 shops, and an item for each ten rows. The groups are folded to one row, so that printing them is
    not what is timed."""
    def case(name: str, units: str, source: str, key: str, tables: Mapping[str, Path], dask: Call) -> Case:
        groups = f"SELECT {key}, sum({units}) AS total, avg(price) AS mean FROM {source} GROUP BY {key}"
        query = f"SELECT count(*), sum(CAST(total AS DOUBLE) * total), sum(mean) FROM ({groups})"
        return _case(f"{name}_{suffix}", f"{rows} rows", query, tables, engines, dask, with_job)

    sales, items = (sales_and_items(settings, rows, extension) / f"{table}.{extension}" for table in SCHEMAS)
    for key in ("shop", "item"):
        yield case(f"by_{key}", "units", "sales", key, {"sales": sales}, ("group", sales, key))
    # The hint is for Spark, and a comment to the others.
    yield case("join", "units * weight", "(SELECT /*+ BROADCAST(items) */ * FROM sales JOIN items USING (item))",
               "kind", {"sales": sales, "items": items}, ("join", sales, items))


def group_and_join(settings: Settings) -> Iterator[Row]:
    rows = settings.scaled(10_000_000)
    return _with_totals(settings, "sql", ((case, times) for extension, times in FORMATS.items() for case in
                                          _sales_cases(settings, extension, rows, extension, ["DuckDB", "Spark"])))


@race
def sizes(settings: Settings) -> Iterator[Case]:
    """Spark is left out, as Dask is the faster in all of `group_and_join`."""
    for size, times in data.SIZES.items():
        _, by_item, join = _sales_cases(settings, size, settings.scaled(3_000_000 * times), "parquet", ["DuckDB"], True)
        yield from (by_item, join)


@race
def wide_tables(settings: Settings) -> Iterator[Case]:
    """The total of each column."""
    rows, columns = settings.scaled(50_000), range(1000)
    values = ", ".join(f"{_random(column)} % 1000 AS c{column}" for column in columns)
    folder = _saved(settings, f"wide-{rows}",
                    {f"wide.{extension}": f"SELECT {values} FROM range({rows})" for extension in FORMATS})
    query = f"SELECT {', '.join(f'sum(c{column})' for column in columns)} FROM wide"
    for file in sorted(folder.iterdir()):
        case = _case(f"wide_{file.suffix[1:]}", f"{rows} x {len(columns)}", query, {"wide": file}, ["DuckDB"])
        yield dataclasses.replace(case, peers={**case.peers, "Ray": ("column_totals", file)})


def tpch(settings: Settings) -> Iterator[Row]:
    generator = dataclasses.replace(settings, peers=Path(f"{settings.peers}-tpch"))
    folder = data.made_by(generator, "DuckDB", f"tpch-{settings.scale:g}",
                          lambda draft: [("save_tpch", settings.scale, draft)])

    def case(file: Path) -> Case:
        query = file.read_text()
        tables = {table.stem: table for table in sorted(folder.glob("*.parquet"))
                  if re.search(rf"\b{table.stem}\b", query)}
        return _case(f"tpch_{file.stem}", f"scale {settings.scale:g}", query, tables, ["DuckDB", "Spark"])

    return _with_totals(settings, "tpch", ((case(file), FORMATS["parquet"]) for file in sorted(folder.glob("*.sql"))))


@race
def join_beyond_memory(settings: Settings) -> Iterator[Case]:
    """Two equal tables hold five times the workers' memory in random 8-byte values. The answer needs each of those
    after the join. The peak counts the scheduler and the client too. DuckDB, which confirms the answer, has no limit.
    """
    workers = dataclasses.replace(TWO_WORKERS, memory_mib=256)
    memory_mib = workers.count * workers.memory_mib
    columns = 16
    rows = settings.scaled(5 * memory_mib * MIB // (2 * columns * 8))

    def table(row: str, first_column: int) -> str:
        values = ", ".join(f"{_random(first_column + column)} AS v{column}" for column in range(1, columns))
        return f"SELECT {_random(0, row)} AS id, {values} FROM range({rows})"

    folder = _saved(settings, f"pairs-{rows}", {"a.parquet": table("range", 0),
                                                "b.parquet": table(f"range * {PRIME} % {rows}", columns)})
    lesser = " + ".join(f"(a.v{column} < b.v{column})::INTEGER" for column in range(1, columns))
    case = _case("join_beyond_memory", f"{2 * rows * columns * 8 / MIB:.0f} MiB",
                 f"SELECT count(*), sum({lesser}) AS lesser FROM a JOIN b USING (id)",
                 {name: folder / f"{name}.parquet" for name in "ab"}, ["DuckDB"])
    yield dataclasses.replace(case, sites={"cluster": workers}, memory_limit_mib=memory_mib)
