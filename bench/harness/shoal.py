"""Shoal's side: job files, clusters and timed runs."""
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import answers, network
from harness.measure import Trial, execute, time_command
from harness.settings import CORES, BenchError, Settings

# The ports are free, as the network namespace is private.
PORT = 7400
METRICS_ADDRESS = "127.0.0.1:9100"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, default=str)


def job_text(stages: Mapping[str, Mapping[str, object]]) -> str:
    lines = ['name = "bench"']
    for name, stage in stages.items():
        lines += ["[[stage]]", *(f"{key} = {_toml(value)}" for key, value in [("name", name), *stage.items()])]
    return "\n".join(lines) + "\n"


def write_job(settings: Settings, **stages: Mapping[str, object]) -> Path:
    path = settings.scratch / "job.toml"
    path.write_text(job_text(stages))
    return path


@dataclass(frozen=True)
class Workers:
    count: int
    cores: int
    memory_mib: int = 4096
    metrics: bool = False  # Whether the scheduler serves them.
    hosts: Sequence[network.Host] = ()  # One for each, unless they are on loopback.


TWO_WORKERS = Workers(2, cores=max(1, CORES // 2))
ONE_WORKER = Workers(1, cores=CORES)


@dataclass(frozen=True)
class Cluster:
    program: Path
    access: Path
    scheduler_pid: int
    start_scheduler: Callable[[], int]
    worker_pids: dict[str, int]

    def command(self, *words: str | Path) -> list[str | Path]:
        return [self.program, *words[:1], "--access", self.access, *words[1:]]


@contextmanager
def start_cluster(settings: Settings, workers: Workers, config: str = "") -> Iterator[Cluster]:
    """A scheduler and workers as real processes, with TLS and a durable store."""
    folder = Path(tempfile.mkdtemp(dir=settings.scratch))
    (folder / "cluster.toml").write_text(config)
    with ExitStack() as stack:
        log = stack.enter_context(open(folder / "log", "a"))

        def spawn(*words: str | Path, enter: Sequence[str] = ()) -> int:
            daemon = stack.enter_context(subprocess.Popen([*enter, settings.program, *words], stdout=log, stderr=log))
            stack.callback(daemon.terminate)
            return daemon.pid

        def await_workers(count: int) -> None:
            for _ in range(600):
                with suppress(BenchError):
                    nodes = json.loads(execute(cluster.command("nodes", "--json")))
                    if sum(node["state"] == "up" for node in nodes) == count:
                        return
                time.sleep(0.05)
            raise BenchError(f"the cluster did not start:\n{(folder / 'log').read_text()[-2000:]}")

        def start_scheduler() -> int:
            address = f"{network.HEAD if workers.hosts else '127.0.0.1'}:{PORT}"
            return spawn("scheduler", "--dir", folder, "--listen", address, "--config", folder / "cluster.toml",
                         *(["--metrics", METRICS_ADDRESS] if workers.metrics else []))

        cluster = Cluster(settings.program, folder / "admin.access", start_scheduler(), start_scheduler, {})
        await_workers(0)
        for index in range(workers.count):
            name = f"worker-{index}"
            cluster.worker_pids[name] = spawn(
                "worker", "--access", folder / "worker.access", "--dir", folder / name, "--name", name,
                "--resource", f"cpu={workers.cores}", "--resource", f"memory={workers.memory_mib}MiB",
                enter=workers.hosts[index].enter if workers.hosts else ())
        await_workers(workers.count)
        yield cluster


def submit_many(settings: Settings, cluster: Cluster, job: Path, count: int) -> str:
    """Returns the last id."""
    return execute([settings.beside_program("bench_submit"), job, str(count), "--access", cluster.access]).strip()


@dataclass(frozen=True)
class Client:
    settings: Settings
    cluster: Cluster | None  # None runs each job embedded.

    def run(self, verb: str, *words: str | Path, given: str = "") -> Trial:
        """Times the whole command. No peer syncs its output, so the final sync is timed apart."""
        words = (verb, "--summary", self.settings.scratch / "summary.json", *words)
        trial = time_command(self.cluster.command(*words) if self.cluster else [self.settings.program, *words], given)
        sync_seconds = self.summary()["sync_seconds"]
        return Trial(trial.seconds - sync_seconds, trial.result, sync_seconds)

    def summary(self) -> Any:
        """Of the last run."""
        return json.loads((self.settings.scratch / "summary.json").read_text())


@contextmanager
def start_client(settings: Settings, workers: Workers | None) -> Iterator[Client]:
    with start_cluster(settings, workers) if workers else nullcontext() as cluster:
        yield Client(settings, cluster)


Way = Callable[[Client], Trial]  # Runs a workload once, through one interface. The result is what it prints.


def job(**stages: Mapping[str, object]) -> Way:
    return lambda client: client.run("run", write_job(client.settings, **stages))


def each(items: Sequence[object], *command: str) -> Way:
    return lambda client: client.run("each", "--", *command, given="".join(f"{item}\n" for item in items))


def sql(query: str, tables: Mapping[str, Path], output: Path | None = None) -> Way:
    words = [f"--table={name}={path}" for name, path in tables.items()]
    words.append(f"--output={output / answers.TABLE}" if output else "--format=csv")
    return lambda client: client.run("sql", *words, query)
