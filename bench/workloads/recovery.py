"""How soon a cluster is back after a failure, and whether it wears out."""
import json
import os
import signal
import statistics
import time
from collections.abc import Iterator

from harness import sandbox
from harness.measure import execute, seconds_until
from harness.report import Row
from harness.settings import BenchError, Settings
from harness.shoal import ONE_WORKER, Workers, start_client, start_cluster, submit_many, write_job
from workloads.scheduling import EMPTY_TASK


def lost_worker(settings: Settings) -> Iterator[Row]:
    """From SIGKILL of a worker, whose link then closes, until its task runs on another."""
    marks = settings.scratch / "marks"
    marks.mkdir()
    job = write_job(settings, held={"command": f"touch {marks}/$SHOAL_JOB.$SHOAL_ATTEMPT.$SHOAL_WORKER; sleep 600"})
    seconds = []
    with start_cluster(settings, Workers(settings.runs + 1, cores=1)) as cluster:
        for _ in range(settings.runs):
            job_id = execute(cluster.command("submit", job)).strip()
            seconds_until(lambda: list(marks.glob(f"{job_id}.0.*")), "the task starts")
            os.kill(cluster.worker_pids[next(marks.glob(f"{job_id}.0.*")).suffix[1:]], signal.SIGKILL)
            seconds.append(seconds_until(lambda: list(marks.glob(f"{job_id}.1.*")), "it starts again"))
            execute(cluster.command("cancel", job_id))
    yield Row("lost_worker", "1 task", shoal_seconds=statistics.median(seconds), target="1 s", met=max(seconds) <= 1)


def scheduler_restart(settings: Settings) -> Iterator[Row]:
    """From the start of a scheduler with unfinished jobs until it gives the status of the last."""
    count = settings.scaled(10_000)
    with start_cluster(settings, Workers(0, cores=0)) as cluster:
        last = submit_many(settings, cluster, write_job(settings, waiting=EMPTY_TASK), count)
        os.kill(cluster.scheduler_pid, signal.SIGKILL)
        sandbox.await_empty()

        def answers() -> bool:
            try:
                return bool(execute(cluster.command("status", last)))
            except BenchError:
                return False

        cluster.start_scheduler()
        seconds = seconds_until(answers, "the scheduler answers")
        if len(json.loads(execute(cluster.command("jobs", "--json")))) != count:
            raise BenchError("a job was lost")
    yield Row("scheduler_restart", f"{count} jobs", shoal_seconds=seconds, target="2 s", met=seconds <= 2)


def many_jobs(settings: Settings) -> Iterator[Row]:
    """All daemons' memory and descriptors once the history is full, and after five times as many jobs."""
    count, waves = settings.scaled(100_000), 50
    job = write_job(settings, empty=EMPTY_TASK)
    samples = []
    started = time.perf_counter()
    with start_cluster(settings, ONE_WORKER) as cluster:
        for _ in range(waves):
            execute(cluster.command("wait", submit_many(settings, cluster, job, count // waves)))
            pids = sandbox.processes()
            samples.append((sandbox.memory_mib(pids), sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)))
    (early_mib, early_descriptors), (last_mib, last_descriptors) = samples[waves // 5 - 1], samples[-1]
    yield Row("many_jobs", f"{count} jobs", shoal_seconds=time.perf_counter() - started, shoal_peak_mib=last_mib,
              figures={"early_mib": early_mib, "early_descriptors": early_descriptors, "descriptors": last_descriptors},
              target="flat", met=last_mib <= 1.1 * early_mib and last_descriptors <= early_descriptors)


def many_workers(settings: Settings) -> Iterator[Row]:
    """Every worker reads from every other."""
    workers, numbers, output = settings.scaled(250), 1_000_000, settings.scratch / "counts"
    job = write_job(settings,
                    made={"operator": "range", "options": {"count": numbers}, "tasks": workers},
                    counted={"input": {"from": "made", "exchange": "hash"}, "command": ["wc", "-l"], "tasks": workers,
                             "output": {"file": output}})
    with start_client(settings, Workers(workers, cores=1, memory_mib=64)) as client:
        seconds = client.run("run", job).seconds
        memory_mib = sandbox.memory_mib(sandbox.processes())
    yield Row("many_workers", f"{workers} workers", shoal_seconds=seconds, shoal_peak_mib=memory_mib,
              target="finishes", met=sum(map(int, output.read_text().split())) == numbers)
