"""The cost of starting a job, and of a task, a stage, a block and a job."""
import dataclasses
import json
import re
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext

from harness import answers, sandbox
from harness.measure import Trial, compare, execute, seconds_until, time_command, time_first_line
from harness.peer import cold_side
from harness.race import CLUSTER, Case, Sites, race
from harness.report import Row
from harness.settings import CORES, BenchError, Settings
from harness.shoal import (METRICS_ADDRESS, ONE_WORKER, TWO_WORKERS, Client, Way, job, start_client, submit_many,
                           write_job)

EMPTY_TASK = {"operator": "range"}
ONE_RECORD = {"operator": "range", "options": {"count": 1}}
WATCHED: Sites = {"cluster": dataclasses.replace(TWO_WORKERS, metrics=True)}


def start(settings: Settings) -> Iterator[Row]:
    file = write_job(settings, first=ONE_RECORD)
    yield compare(settings, "start", "1 task",
                  shoal=nullcontext(lambda: time_first_line([settings.program, "run", file])),
                  peer_name="Dask", peer=cold_side(settings, "distributed"), times_faster=20)


@race
def new_client(_settings: Settings) -> Iterator[Case]:
    """On each side a new process connects to a cluster that is running, gets one task's result, and exits."""
    yield Case("new_client", "1 task", {"job": job(first=ONE_RECORD)},
               dict.fromkeys(["Ray", "Dask"], ("new_client",)), answers.returned, sites=CLUSTER)


def leases(settings: Settings) -> Iterator[Row]:
    """A task with a time limit gets a lease of its own."""
    count = settings.scaled(30_000)
    with start_client(settings, TWO_WORKERS) as client:
        assert client.cluster
        before = sandbox.cpu_seconds(client.cluster.scheduler_pid)
        seconds = job(limited={**EMPTY_TASK, "tasks": count, "time_limit": "1h"})(client).seconds
        spent = sandbox.cpu_seconds(client.cluster.scheduler_pid) - before
    yield Row("leases", f"{count} tasks", shoal_seconds=seconds,
              figures={"scheduler_cpu_microseconds_a_lease": spent / count * 1e6})


def _counting_tasks(stage: Mapping[str, object]) -> Way:
    def run(client: Client) -> Trial:
        return Trial(job(only=stage)(client).seconds, client.summary()["stages"][0]["done"])
    return run


@race
def tasks(settings: Settings) -> Iterator[Case]:
    count = settings.scaled(3000)
    yield Case("commands", f"{count} commands", {"job": _counting_tasks({"command": ["/bin/true"], "tasks": count})},
               {"xargs": (f"seq {count} | xargs -n1 -P{CORES} /bin/true && echo {count}",)}, answers.printed_total,
               sites={"cluster": ONE_WORKER})
    count = settings.scaled(50_000)
    yield Case("empty_tasks", f"{count} tasks", {"job": _counting_tasks({**EMPTY_TASK, "tasks": count})},
               {"Ray": ("empty_calls", count)}, answers.returned, sites=CLUSTER, targets={"job/cluster": ("Ray", 20)})


def chain_case(name: str, length: int) -> Case:
    """One record goes through all stages, each of which is scheduled when the one before has ended."""
    stages: dict[str, Mapping[str, object]] = {"step0": ONE_RECORD}
    for step in range(1, length):
        stages[f"step{step}"] = {"input": {"from": f"step{step - 1}", "exchange": "gather"}, "operator": "grep",
                                 "options": {"pattern": "0"}}

    def run(client: Client) -> Trial:
        trial = job(**stages)(client)
        if len(client.summary()["stages"]) < length:
            raise BenchError("the stages of the chain were fused")
        return trial

    return Case(name, f"{length} stages", {"job": run}, {"Ray": ("chain", length)}, answers.returned,
                targets={"job/embedded": ("Ray", 4), "job/cluster": ("Ray", 4)})


@race
def chain(settings: Settings) -> Iterator[Case]:
    yield chain_case("chain", settings.scaled(1000))


@race
def wide_shuffle(settings: Settings) -> Iterator[Case]:
    """There is a number for each pair of tasks. The readers print those that hold a text."""
    for usual in (200, 2000):
        width, pattern = settings.scaled(usual), "777"
        way = job(made={"operator": "range", "options": {"count": width * width}, "tasks": width},
                  found={"input": {"from": "made", "exchange": "hash"}, "tasks": width, "operator": "grep",
                         "options": {"pattern": pattern}})
        yield Case(f"shuffle_{usual}", f"{width} x {width}", {"job": way}, {"Spark": ("shuffle", width, pattern)},
                   answers.printed_lines)


def _metric(series: str) -> int:
    # With no proxy, whatever the environment says.
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{METRICS_ADDRESS}/metrics") as page:
        found = re.search(rf"^{re.escape(series)} (\S+)$", page.read().decode(), re.MULTILINE)
    return int(float(found[1])) if found else 0


@race
def jobs_at_once(settings: Settings) -> Iterator[Case]:
    """Until all have succeeded. Each is stored, while Ray gets plain tasks: its own jobs take a process each."""
    count, succeeded = settings.scaled(10_000), 'shoal_jobs_ended_total{state="succeeded"}'

    def run(client: Client) -> Trial:
        assert client.cluster
        file, before = write_job(settings, empty=EMPTY_TASK), _metric(succeeded)
        started = time.perf_counter()
        execute(client.cluster.command("wait", submit_many(settings, client.cluster, file, count)))
        seconds_until(lambda: _metric(succeeded) >= before + count, "all jobs succeed", pause_seconds=0.02)
        return Trial(time.perf_counter() - started, _metric(succeeded) - before)

    yield Case("jobs_at_once", f"{count} jobs", {"submit": run}, {"Ray": ("empty_tasks", count)}, answers.returned,
               sites=WATCHED)


@race
def under_load(settings: Settings) -> Iterator[Case]:
    """Many jobs wait, and empty tasks keep every core and the scheduler busy. In Dask, tasks stand for the jobs."""
    count = settings.scaled(10_000)

    def load(client: Client) -> None:
        assert client.cluster
        submit_many(settings, client.cluster, write_job(settings, held={**EMPTY_TASK, "labels": {"no": "such"}}), count)
        execute(client.cluster.command("submit", write_job(settings, busy={**EMPTY_TASK, "tasks": 1_000_000_000})))
        seconds_until(lambda: _metric("shoal_tasks_done_total"), "the load runs", pause_seconds=0.02)

    def asking(read: Callable[[str], object], *words: str) -> Way:
        def run(client: Client) -> Trial:
            assert client.cluster
            trial = time_command(client.cluster.command(*words, "--json"))
            return Trial(trial.seconds, read(str(trial.result)))
        return run

    def scrape(_client: Client) -> Trial:
        started = time.perf_counter()
        queued = _metric('shoal_jobs{state="queued"}')
        return Trial(time.perf_counter() - started, queued)

    ways = {"status": asking(lambda text: json.loads(text)["state"] == "queued", "status", "1"),
            "jobs": asking(lambda text: sum(entry["state"] == "queued" for entry in json.loads(text)), "jobs"),
            "metrics": scrape}
    for name, way in ways.items():
        yield Case(f"{name}_under_load", f"{count} jobs", {"client": way}, {"Dask": (name,)}, answers.returned,
                   sites=WATCHED, prepare=load, prepare_peers={"Dask": [("load", count)]})
