"""The jobs, with answers that are worked out here."""
import random
import re
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from faults.cluster import ChaosCluster
from harness.settings import BenchError
from harness.shoal import job_text

JOB_SECONDS = 60
Stages = dict[str, dict[str, object]]


@dataclass(frozen=True)
class Job:
    stages: Stages  # The last one gives the answer.
    lines: Counter[str]


def _write_parts(folder: Path, lines: list[str], header: str = "", suffix: str = "txt") -> str:
    folder.mkdir()
    for part in range(8):
        (folder / f"{part}.{suffix}").write_text(header + "".join(line + "\n" for line in lines[part::8]))
    return f"{folder}/*.{suffix}"


def _slowly(files: str, command: str = "cat") -> dict[str, object]:
    """So that blocks lie on the workers for long enough to be lost."""
    return {"input": {"files": files, "split": "file"}, "command": f"sleep 0.1; {command}"}


def shuffle(folder: Path, rng: random.Random) -> Job:
    """Each run of the first stage scatters its records differently, so a mix of two runs loses or repeats some."""
    words = [f"w{rng.randrange(2000)}" for _ in range(40_000)]
    scatter = """awk -v seed=$RANDOM 'BEGIN { srand(seed) } { print rand() "\\t" $0 }'"""
    return Job({"scattered": _slowly(_write_parts(folder, words), scatter),
                "words": {"input": {"from": "scattered", "exchange": "hash"}, "tasks": 12,
                          "command": "sleep 0.1; cut -f 2"},
                "counts": {"input": "words", "operator": "count", "tasks": 4}},
               Counter(f"{word}\t{count}" for word, count in Counter(words).items()))


def sql(folder: Path, rng: random.Random) -> Job:
    sales = [(rng.randrange(5000), rng.randrange(100), rng.randrange(1000)) for _ in range(40_000)]
    visits = Counter(customer for customer, _, _ in sales)
    totals: Counter[int] = Counter()
    for customer, shop, amount in sales:
        totals[shop] += amount * visits[customer]
    files = _write_parts(folder, [",".join(map(str, sale)) for sale in sales], "customer,shop,amount\n", "csv")
    query = """SELECT shop, sum(amount * visits) AS total FROM input
               JOIN (SELECT customer, count(*) AS visits FROM input GROUP BY customer) USING (customer) GROUP BY shop"""
    return Job({"totals": {"input": {"files": files}, "sql": query, "tasks": 6},
                "rows": {"input": "totals", "command": "sleep 0.2; tail -n +2"}},
               Counter(f"{shop},{total}" for shop, total in totals.items()))


def gang(folder: Path, rng: random.Random) -> Job:
    """A search along one long path, which takes a superstep for each vertex."""
    path = rng.sample(range(100_000), 500)
    files = _write_parts(folder, [f"{source} {target}" for source, target in zip(path, path[1:])])
    return Job({"edges": _slowly(files),
                "depths": {"input": "edges", "operator": "bfs", "options": {"source": path[0]}, "tasks": 3}},
               Counter(f"{vertex}\t{depth}" for depth, vertex in enumerate(path)))


KINDS: dict[str, Callable[[Path, random.Random], Job]] = {"shuffle": shuffle, "sql": sql, "gang": gang}

# The failures that docs/guarantees.md allows under such faults.
CLEAR_FAILURES = {
    "failed: a task was lost five times": r"lost (task|rank) \d+ 5 times",
    "failed: a stage changed after its use": r"what came of the first is already",
    "failed: output was lost while being printed": r"lost after part of it was printed",
}


def _run_once(cluster: ChaosCluster, job: Job, name: Path, printing: bool) -> str:
    """Returns how it went. Throws if that is not allowed."""
    *earlier, (last, stage) = job.stages.items()
    file = name.with_suffix(".toml")
    file.write_text(job_text({**dict(earlier), last: stage if printing else {**stage, "output": {"dir": name}}}))
    try:
        done = subprocess.run(cluster.command("run", file), stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              cwd=name.parent, timeout=JOB_SECONDS)
    except subprocess.TimeoutExpired:
        raise BenchError(f"{file} has not ended in {JOB_SECONDS} s") from None
    text = done.stdout + "".join(part.read_text() for part in sorted(name.glob("part-*")))
    lines = Counter(text.splitlines())
    whole = done.returncode == 0 or name.exists()
    if lines - job.lines or (whole and lines != job.lines):
        name.with_suffix(".wrong").write_text(text)
        raise BenchError(f"{file} gave {(lines - job.lines).total()} lines too many and "
                         f"{(job.lines - lines).total()} too few:\n{done.stderr[-2000:]}")
    if done.returncode == 0:
        return "right"
    if done.returncode == 3 and not text and "waiting up to" not in done.stderr:
        time.sleep(0.3)
        return "not submitted: the scheduler was down"
    for outcome, pattern in CLEAR_FAILURES.items():
        if done.returncode == 1 and re.search(pattern, done.stderr):
            return outcome
    raise BenchError(f"{file} exited with {done.returncode}:\n{done.stderr[-2000:]}")


def keep_running(cluster: ChaosCluster, kind: str, rng: random.Random, stop: threading.Event) -> Counter[str]:
    """Runs one job after another until `stop`, which it sets itself if one goes wrong."""
    outcomes: Counter[str] = Counter()
    try:
        job = KINDS[kind](cluster.folder / kind, rng)
        while not stop.is_set():
            outcomes[_run_once(cluster, job, cluster.folder / f"{kind}-{outcomes.total()}", rng.random() < 0.5)] += 1
    finally:
        stop.set()
    if not outcomes["right"]:
        raise BenchError(f"no {kind} job has succeeded: {dict(outcomes)}")
    return outcomes
