"""Private network and process namespaces: no peer can call out or outlive the run."""
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from harness.settings import BenchError

MARKER = "SHOAL_BENCH_SANDBOX"


def enter() -> None:
    """Starts this program again inside the namespaces, and returns only there."""
    if MARKER in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return
    rights = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", *rights, "--net", "--pid", "--mount-proc", "--kill-child", sys.executable, *sys.argv]
    # An access file in the environment would turn embedded runs into cluster runs.
    environment = {name: value for name, value in os.environ.items() if name != "SHOAL_ACCESS"}
    environment["PATH"] += ":/usr/sbin"
    os.execvpe(command[0], command, {**environment, MARKER: "1"})


def read_proc(path: str) -> str:
    """Empty if the process has ended."""
    try:
        return Path("/proc", path).read_text()
    except OSError:
        return ""


def processes() -> list[int]:
    """All that live here but the driver. Sides run one at a time, so these are one side's."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [pid for pid in pids if pid != os.getpid() and read_proc(f"{pid}/cmdline")]


def await_empty(seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while left := processes():
        if time.monotonic() > deadline:
            raise BenchError(f"a process was left behind: {read_proc(f'{left[0]}/comm').strip()}")
        time.sleep(0.05)


def memory_mib(pids: Iterable[int], fields: tuple[str, ...] = ("Pss_Anon:", "Pss_Shmem:")) -> float:
    """Proportional set size. By default it leaves out mapped files, which are the kernel's cache."""
    lines = (line.split() for pid in pids for line in read_proc(f"{pid}/smaps_rollup").splitlines())
    return sum(int(words[1]) for words in lines if words[0] in fields) / 1024


def cpu_seconds(pid: int) -> float:
    """Of the threads that are alive, to the nanosecond."""
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(read_proc(str(file)).partition(" ")[0] or 0) for file in files) / 1e9
