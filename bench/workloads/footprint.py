"""What the daemons cost while nothing runs."""
import time
from collections.abc import Iterator

from harness import sandbox
from harness.measure import execute
from harness.report import Row
from harness.settings import Settings
from harness.shoal import ONE_WORKER, Workers, start_client, start_cluster, write_job


def idle(settings: Settings) -> Iterator[Row]:
    """After one job, so that whatever it leaves warm counts. So do the program and its libraries."""
    settle_seconds, watch_seconds = 5, 10
    with start_client(settings, ONE_WORKER) as client:
        client.run("run", write_job(settings, first={"command": ["/bin/true"]}))
        time.sleep(settle_seconds)
        daemons = sandbox.processes()
        before = {pid: sandbox.cpu_seconds(pid) for pid in daemons}
        time.sleep(watch_seconds)
        # An executor that ends meanwhile reads as 0.
        spent = sum(max(0, sandbox.cpu_seconds(pid) - seconds) for pid, seconds in before.items())
        percent = 100 * spent / watch_seconds
        memory_mib = sandbox.memory_mib(daemons, fields=("Pss:",))
    yield Row("idle", "1 worker", shoal_peak_mib=memory_mib, figures={"cpu_percent": percent},
              target="40 MiB, 0.1% of a core", met=memory_mib <= 40 and percent <= 0.1)


def waiting_tasks(settings: Settings) -> Iterator[Row]:
    """How much the scheduler grows when a stage waits for a worker."""
    count = settings.scaled(1_000_000)
    job = write_job(settings, waiting={"command": ["/bin/true"], "tasks": count})
    with start_cluster(settings, Workers(0, cores=0)) as cluster:
        before = sandbox.memory_mib([cluster.scheduler_pid])
        job_id = execute(cluster.command("submit", job)).strip()
        execute(cluster.command("status", job_id))
        growth_mib = sandbox.memory_mib([cluster.scheduler_pid]) - before
    yield Row("waiting_tasks", f"{count} tasks", shoal_peak_mib=growth_mib, target="10 MiB", met=growth_mib < 10)
