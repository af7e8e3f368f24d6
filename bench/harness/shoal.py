"""Shoal's side: job files, clusters and timed runs."""
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.measure import Trial, execute, time_command
from harness.settings import CORES, BenchError, Settings

# The port is free, as the network namespace is private.
ADDRESS = "127.0.0.1:7400"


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
        return [self.program, *words, "--access", self.access]


@contextmanager
def start_cluster(settings: Settings, workers: Workers, config: str = "") -> Iterator[Cluster]:
    """A scheduler and workers as real processes, with TLS and a durable store."""
    folder = Path(tempfile.mkdtemp(dir=settings.scratch))
    (folder / "cluster.toml").write_text(config)
    with ExitStack() as stack:
        log = stack.enter_context(open(folder / "log", "a"))

        def spawn(*words: str | Path) -> int:
            daemon = stack.enter_context(subprocess.Popen([settings.program, *words], stdout=log, stderr=log))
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
            return spawn("scheduler", "--dir", folder, "--listen", ADDRESS, "--config", folder / "cluster.toml")

        cluster = Cluster(settings.program, folder / "admin.access", start_scheduler(), start_scheduler, {})
        await_workers(0)
        for name in (f"worker-{index}" for index in range(workers.count)):
            cluster.worker_pids[name] = spawn(
                "worker", "--access", folder / "worker.access", "--dir", folder / name, "--name", name,
                "--resource", f"cpu={workers.cores}", "--resource", f"memory={workers.memory_mib}MiB")
        await_workers(workers.count)
        yield cluster


@contextmanager
def job_side(settings: Settings, job: Path, workers: Workers | None = None, *,
             sync_apart: bool = False) -> Iterator[Callable[[], Trial]]:
    """Times the whole of `shoal run`, which is embedded unless there are workers. The result is the number of
    tasks that the largest stage finished."""
    summary_file = settings.scratch / "summary.json"
    words: list[str | Path] = ["run", job, "--summary", summary_file]

    def run(command: list[str | Path]) -> Trial:
        seconds = time_command(command)
        summary = json.loads(summary_file.read_text())
        done = max(stage["done"] for stage in summary["stages"])
        if sync_apart:
            return Trial(seconds - summary["sync_seconds"], done, summary["sync_seconds"])
        return Trial(seconds, done)

    if workers is None:
        yield lambda: run([settings.program, *words])
    else:
        with start_cluster(settings, workers) as cluster:
            yield lambda: run(cluster.command(*words))
