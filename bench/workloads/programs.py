"""A streaming operator of an SDK program, from examples/z-scores."""
from collections.abc import Iterator

from harness import answers, data
from harness.race import Case, race
from harness.settings import Settings
from harness.shoal import job, sql
from workloads.sql import sales_and_items


@race
def sdk_operator(settings: Settings) -> Iterator[Case]:
    """Takes one field of each row of a CSV file, and counts its values."""
    for size, times in data.SIZES.items():
        file = sales_and_items(settings, settings.scaled(3_000_000 * times), "csv") / "sales.csv"
        query = "SELECT units, count(*) FROM sales GROUP BY units"
        program = job(units={"input": {"files": file}, "program": settings.beside_program("bench_z_scores"),
                             "operator": "field", "options": {"index": 2}},
                      counts={"input": "units", "operator": "count", "output": {"dir": settings.output}})
        yield Case(f"count_field_{size}", data.describe_size(file),
                   {"sdk": program, "sql": sql(query, {"sales": file}, settings.output)},
                   {"Ray": ("count_column", file, "units", settings.output),
                    "DuckDB": ("write", query, settings.output)},
                   answers.unordered_output, prepare_peers={"DuckDB": [("add_table", "sales", file)]})
