"""A scheduler on a bridge, and workers that each have a network namespace on it."""
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness import sandbox
from harness.measure import execute
from harness.settings import BenchError

WORKERS = 4
TIMEOUT_SECONDS = 1
# The bridge lies in the sandbox's namespace, which has no way out.
SUBNET = "10.77.0"
SCHEDULER_HOST = f"{SUBNET}.1"


def await_true(holds: Callable[[], bool], otherwise: str, seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(BenchError):
            if holds():
                return
        time.sleep(0.05)
    raise BenchError(otherwise)


def _network_of(pid: int) -> str:
    """Empty if the process has ended."""
    try:
        return os.readlink(f"/proc/{pid}/ns/net")
    except OSError:
        return ""


class Daemon:
    def __init__(self, name: str, folder: Path, command: list[str | Path]) -> None:
        self.name, self._log, self._command = name, folder / f"{name}.log", command
        self.start()

    def start(self) -> None:
        with open(self._log, "a") as log:
            self.process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def require_running(self) -> None:
        if self.process.poll() is not None:
            raise BenchError(f"{self.name} has exited by itself, with {self.process.returncode}")

    def end(self, number: signal.Signals = signal.SIGKILL) -> None:
        self.require_running()
        self.process.send_signal(number)
        self.process.wait()


class Worker(Daemon):
    def __init__(self, program: Path, folder: Path, index: int) -> None:
        name = f"worker{index}"
        # It keeps the namespace while the worker is down.
        holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"]).pid
        await_true(lambda: _network_of(holder) != _network_of(os.getpid()), "no namespace was made")
        self._network = _network_of(holder)
        self._inside: list[str | Path] = ["nsenter", "--target", str(holder), "--net"]
        execute(f"ip link add name {name} master bridge0 up type veth peer name eth0 netns {holder}".split())
        for step in (f"address add {SUBNET}.{10 + index}/24 dev eth0", "link set eth0 up", "link set lo up"):
            execute([*self._inside, "ip", *step.split()])
        super().__init__(name, folder, [*self._inside, program, "worker", "--access", folder / "worker.access", "--dir",
                                        folder / name, "--name", name, "--resource", "cpu=2", "--resource",
                                        "memory=1GiB", "--drain-time", "5s"])

    def signal_machine(self, number: signal.Signals) -> None:
        """Signals the worker, its executors and their commands."""
        for pid in sandbox.processes():
            if _network_of(pid) == self._network:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    def drop_packets(self, remote: str) -> None:
        """`remote` is an nftables match of the other end's address, such as `!= 10.0.0.1`."""
        execute([*self._inside, "nft", f"""table ip cut {{
            chain input {{ type filter hook input priority 0; iif eth0 ip saddr {remote} drop; }}
            chain output {{ type filter hook output priority 0; oif eth0 ip daddr {remote} drop; }}
        }}"""])

    def pass_packets(self) -> None:
        execute([*self._inside, "nft", "delete table ip cut"])


class ChaosCluster:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        for step in ("link add name bridge0 up type bridge", f"address add {SCHEDULER_HOST}/24 dev bridge0"):
            execute(["ip", *step.split()])
        (folder / "cluster.toml").write_text(f'worker_timeout = "{TIMEOUT_SECONDS}s"\n')
        self.scheduler = Daemon("scheduler", folder, [program, "scheduler", "--dir", folder, "--listen",
                                                      f"{SCHEDULER_HOST}:7400", "--config", folder / "cluster.toml"])
        await_true(lambda: self.states("nodes") == [], "the scheduler did not start")
        self.workers = [Worker(program, folder, index) for index in range(WORKERS)]
        self._await_workers()

    def command(self, *words: str | Path) -> list[str | Path]:
        return [self.program, *words, "--access", self.folder / "admin.access"]

    def states(self, of: str) -> list[str]:
        return [entry["state"] for entry in json.loads(execute(self.command(of, "--json")))]

    def _await_workers(self) -> None:
        await_true(lambda: self.states("nodes").count("up") == WORKERS, "not all workers are up")

    def require_idle(self) -> None:
        """For when the faults and the jobs are over."""
        for daemon in (self.scheduler, *self.workers):
            daemon.require_running()
        self._await_workers()
        await_true(lambda: {"queued", "running"}.isdisjoint(self.states("jobs")), "a job does not end")
