"""The faults. Each lasts for a while, during which others may strike elsewhere."""
import random
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from faults.cluster import SCHEDULER_HOST, SUBNET, TIMEOUT_SECONDS, ChaosCluster, Daemon, Worker, await_true

Fault = Callable[[ChaosCluster, Worker, float], None]


def _restart(daemon: Daemon, seconds: float, number: signal.Signals = signal.SIGKILL) -> None:
    daemon.end(number)
    time.sleep(seconds / 4)
    daemon.start()


def _freeze(_cluster: ChaosCluster, worker: Worker, seconds: float) -> None:
    worker.signal_machine(signal.SIGSTOP)
    time.sleep(seconds)
    worker.signal_machine(signal.SIGCONT)


def _partition(remote: str) -> Fault:
    def fault(_cluster: ChaosCluster, worker: Worker, seconds: float) -> None:
        worker.drop_packets(remote)
        time.sleep(seconds)
        worker.pass_packets()
    return fault


def _drain(cluster: ChaosCluster, worker: Worker, seconds: float) -> None:
    def succeeds(verb: str) -> bool:
        command = cluster.command(verb, worker.name)
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0

    await_true(lambda: succeeds("drain"), f"{worker.name} does not drain", 60)
    _restart(worker, seconds)
    await_true(lambda: succeeds("undrain"), f"{worker.name} stays drained")


SCHEDULER_KILL = "kill the scheduler"
FAULTS: dict[str, Fault] = {
    SCHEDULER_KILL: lambda cluster, _worker, seconds: _restart(cluster.scheduler, seconds),
    "kill a worker": lambda _cluster, worker, seconds: _restart(worker, seconds),
    "terminate a worker": lambda _cluster, worker, seconds: _restart(worker, seconds, signal.SIGTERM),
    "freeze a worker": _freeze,
    "cut a worker off": _partition(f"{SUBNET}.0/24"),
    "cut a worker off from the scheduler": _partition(SCHEDULER_HOST),
    "cut a worker off from its peers": _partition(f"!= {SCHEDULER_HOST}"),
    "drain a worker": _drain,
}


def strike(cluster: ChaosCluster, count: int, rng: random.Random, stop: threading.Event) -> Counter[str]:
    """Returns once all have healed. A daemon has one fault at a time."""
    struck: Counter[str] = Counter()
    lasting: dict[Daemon, Future[None]] = {}
    with ThreadPoolExecutor(1 + len(cluster.workers)) as pool, open(cluster.folder / "faults.log", "w") as log:
        while struck.total() < count and not stop.wait(rng.uniform(0, 1.6)):
            name, worker = rng.choice(list(FAULTS)), rng.choice(cluster.workers)
            seconds = rng.uniform(0, 2 * TIMEOUT_SECONDS)
            victim = cluster.scheduler if name == SCHEDULER_KILL else worker
            if victim in lasting:
                lasting[victim].result()
            print(f"{time.strftime('%T')} {name}: {victim.name}, {seconds:.2f} s", file=log, flush=True)
            lasting[victim] = pool.submit(FAULTS[name], cluster, worker, seconds)
            struck[name] += 1
        for fault in lasting.values():
            fault.result()
    return struck
