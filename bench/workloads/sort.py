"""From a file of 100-byte lines to sorted files. The peers do not sync, so Shoal's sync is reported apart."""
from collections.abc import Iterator
from pathlib import Path

from harness import data
from harness.measure import Side, compare, ordered_output, shell_side
from harness.peer import warm_side
from harness.report import Row
from harness.settings import CORES, MIB, Settings
from harness.shoal import TWO_WORKERS, Workers, job_side, write_job

RECORDS = 5_000_000


def _compare(settings: Settings, workload: str, records: Path, workers: Workers | None, peer_name: str, peer: Side,
             times_faster: int | None = None) -> Row:
    job = write_job(settings,
                    sorted={"input": {"files": records}, "operator": "sort", "output": {"dir": settings.output}})
    return compare(settings, workload, data.describe_size(records),
                   shoal=job_side(settings, job, workers, sync_apart=True), peer_name=peer_name, peer=peer,
                   times_faster=times_faster, answer=ordered_output)


def embedded(settings: Settings) -> Iterator[Row]:
    records = data.records(settings, settings.scaled(RECORDS))
    duckdb = warm_side(settings, "duckdb", "sort", records, data.KEY_BYTES, settings.output)
    yield _compare(settings, "sort", records, None, "DuckDB", duckdb, times_faster=2)


def on_cluster(settings: Settings) -> Iterator[Row]:
    records = data.records(settings, settings.scaled(RECORDS))
    spark = warm_side(settings, "pyspark", "sort", records, data.KEY_BYTES, settings.output)
    yield _compare(settings, "sort_cluster", records, TWO_WORKERS, "Spark", spark, times_faster=5)


def beyond_memory(settings: Settings) -> Iterator[Row]:
    """Three times the worker's memory. The peak counts the scheduler and the client too."""
    memory_mib = 192
    records = data.records(settings, settings.scaled(3 * memory_mib * MIB // data.RECORD_BYTES))
    gnu = shell_side(f'mkdir "$2" && LC_ALL=C sort -S {memory_mib}M --parallel={CORES} -T "$3" -o "$2/part-0" "$1"',
                     records, settings.output, settings.scratch)
    row = _compare(settings, "sort_beyond_memory", records, Workers(1, CORES, memory_mib), "GNU sort", gnu)
    assert row.shoal_peak_mib is not None
    row.target, row.met = f"{memory_mib} + 64 MiB", row.shoal_peak_mib <= memory_mib + 64
    yield row
