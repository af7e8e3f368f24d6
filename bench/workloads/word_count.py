"""From text files to a file of every word's count. Shoal's time includes the sync; the peers do not sync."""
from collections.abc import Iterator

from harness import data
from harness.measure import compare, unordered_output
from harness.peer import warm_side
from harness.report import Row
from harness.settings import Settings
from harness.shoal import TWO_WORKERS, Workers, job_side, write_job


def _compare(settings: Settings, workload: str, workers: Workers | None, peer_name: str, times_faster: int) -> Row:
    text = data.text(settings, settings.scaled(3_000_000))
    job = write_job(settings, words={"input": {"files": text}, "operator": "words"},
                    counts={"input": "words", "operator": "count", "output": {"dir": settings.output}})
    return compare(settings, workload, data.describe_size(text), shoal=job_side(settings, job, workers),
                   peer_name=peer_name,
                   peer=warm_side(settings, peer_name.lower(), "word_count", text, settings.output),
                   times_faster=times_faster, answer=unordered_output)


def embedded(settings: Settings) -> Iterator[Row]:
    yield _compare(settings, "word_count", None, "DuckDB", times_faster=3)


def on_cluster(settings: Settings) -> Iterator[Row]:
    yield _compare(settings, "word_count_cluster", TWO_WORKERS, "Ray", times_faster=4)
