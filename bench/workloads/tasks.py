"""The cost of starting a job, and of a task."""
from collections.abc import Iterator
from contextlib import nullcontext

from harness.measure import compare, shell_side, time_first_line
from harness.peer import cold_side, warm_side
from harness.report import Row
from harness.settings import CORES, Settings
from harness.shoal import ONE_WORKER, TWO_WORKERS, job_side, write_job


def start(settings: Settings) -> Iterator[Row]:
    job = write_job(settings, first={"operator": "range", "options": {"count": 1}})
    yield compare(settings, "start", "1 task",
                  shoal=nullcontext(lambda: time_first_line([settings.program, "run", job])),
                  peer_name="Dask", peer=cold_side(settings, "distributed"), times_faster=20)


def empty_tasks(settings: Settings) -> Iterator[Row]:
    count = settings.scaled(50_000)
    job = write_job(settings, empty={"operator": "range", "tasks": count})
    yield compare(settings, "empty_tasks", f"{count} tasks", shoal=job_side(settings, job, TWO_WORKERS),
                  peer_name="Ray actors", peer=warm_side(settings, "ray", "empty_tasks", count), times_faster=20)


def commands(settings: Settings) -> Iterator[Row]:
    count = settings.scaled(3000)
    job = write_job(settings, commands={"command": ["/bin/true"], "tasks": count})
    yield compare(settings, "commands", f"{count} commands", shoal=job_side(settings, job, ONE_WORKER),
                  peer_name="xargs", peer=shell_side(f"seq {count} | xargs -n1 -P{CORES} /bin/true", result=count),
                  times_faster=1)
