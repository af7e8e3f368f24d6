"""Ray Core, with Arrow's kernels for the work on data. Ray Data is several times slower."""
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
import pyarrow
import ray
from pyarrow import compute

from harness.settings import CORES, MIB
from peers import arrow
from peers.shares import EdgeShare, RowShare

WINDOW = 5000  # Calls in flight. A long backlog slows Ray down.


def _start(address: str, cores: int) -> Any:
    return ray.init(num_cpus=cores, include_dashboard=False, _node_ip_address=address, log_to_driver=False)


@functools.cache
def _task(function: Callable[..., object]) -> Any:
    return ray.remote(function)


def _on_splits(function: Callable[..., object], source: str, *arguments: object) -> Any:
    return ray.get([_task(function).remote(split, *arguments) for split in arrow.splits(source)])


def _in_windows(count: int, call: Callable[[int], object]) -> int:
    return sum(sum(ray.get([call(index) for index in range(start, min(start + WINDOW, count))]))
               for start in range(0, count, WINDOW))


def _write_totals(counts: list[Any], output: str) -> None:
    totals = pyarrow.concat_tables(counts).group_by("values").aggregate([("counts", "sum")])
    arrow.write(totals.select(["values", "counts_sum"]), output)


def _same(value: object) -> object:
    return value


def _run_each(command: list[str], items: Sequence[object]) -> str:
    return "".join(subprocess.run([*command, str(item)], stdout=subprocess.PIPE, text=True).stdout for item in items)


def _count_lines(folder: Path) -> int:
    total = 0
    for entry in os.scandir(folder):
        with open(entry, "rb", buffering=0) as file:
            total += file.read().count(b"\n")
    return total


def _produce(command: list[str]) -> Iterator[Any]:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while block := process.stdout.read(8 * MIB):
            yield numpy.frombuffer(block, numpy.uint8)


class Idler:
    def call(self) -> int:
        return 1


class Peer:
    def __init__(self) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        _start("127.0.0.1", CORES)
        self.nodes: list[subprocess.Popen[bytes]] = []

    def close(self) -> None:
        for node in self.nodes:
            node.terminate()
            node.wait()
        ray.shutdown()

    def release_memory(self) -> None:
        pyarrow.default_memory_pool().release_unused()

    def spread_over(self, head: str, hosts: list[tuple[str, list[str]]]) -> None:
        """Starts again, with the cores on nodes of their own. A host is an address and how to run a command there."""
        if self.nodes:
            return
        ray.shutdown()
        store = _start(head, cores=0).address_info["gcs_address"]
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", f"--num-cpus={CORES // len(hosts)}",
                 f"--address={store}"]
        # One after the other, or they would choose the same names for their sockets.
        for address, enter in hosts:
            node = subprocess.Popen([*enter, *start, f"--node-ip-address={address}"], stdin=subprocess.DEVNULL)
            self.nodes.append(node)
            while len(ray.nodes()) <= len(self.nodes):
                if node.poll() is not None:
                    raise RuntimeError("a node did not start")
                time.sleep(0.1)

    def new_client(self) -> object:
        code = (f"import ray; ray.init({ray.get_runtime_context().gcs_address!r}, log_to_driver=False); "
                "print(ray.get(ray.remote(lambda: 0).remote()))")
        return subprocess.check_output([sys.executable, "-c", code], stdin=subprocess.DEVNULL, text=True)

    @functools.cached_property
    def idlers(self) -> list[Any]:
        return [ray.remote(Idler).remote() for _ in range(CORES)]

    def empty_calls(self, count: int) -> int:
        """Calls on actors are Ray's fastest path."""
        return _in_windows(count, lambda index: self.idlers[index % CORES].call.remote())

    def empty_tasks(self, count: int) -> int:
        return _in_windows(count, lambda _index: _task(_same).remote(1))

    def chain(self, length: int) -> object:
        value: object = "0\n"
        for _ in range(length):
            value = _task(_same).remote(value)
        return ray.get(value)

    def commands(self, command: list[str], items: list[object], batch: int = 1) -> object:
        """Runs the command with each item, `batch` times in a task. Returns what they print."""
        starts = range(0, len(items), batch)
        return "".join(ray.get([_task(_run_each).remote(command, items[start:start + batch]) for start in starts]))

    def stream(self, source: list[str], sink: list[str]) -> object:
        """A task yields what the source prints, and the driver feeds it to the sink."""
        with subprocess.Popen(sink, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdin
            process.stdin.writelines(map(ray.get, _task(_produce).remote(source)))
            return process.communicate()[0].decode()

    def count_lines(self, folder: str) -> object:
        return sum(ray.get([_task(_count_lines).remote(inner) for inner in Path(folder).iterdir()]))

    def word_count(self, source: str, output: str) -> None:
        _write_totals(_on_splits(arrow.count_words, source), output)

    def count(self, source: str, output: str) -> None:
        _write_totals(_on_splits(arrow.count_lines, source), output)

    def count_column(self, file: str, column: str, output: str) -> None:
        _write_totals(_on_splits(arrow.count_column, file, column), output)

    def distinct(self, source: str, output: str) -> None:
        pieces = pyarrow.chunked_array(_on_splits(arrow.distinct_lines, source))
        arrow.write(pyarrow.table({"line": compute.unique(pieces)}), output)

    def column_totals(self, file: str) -> object:
        return [list(map(sum, zip(*_on_splits(arrow.column_totals, file))))]

    def sort(self, file: str, output: str) -> None:
        bounds, divide = arrow.pivots(file), _task(arrow.ranges).options(num_returns=CORES)
        parts = zip(*(divide.remote(split, bounds) for split in arrow.splits(file)))
        ray.get([_task(arrow.write_sorted).remote(output, index, *pieces) for index, pieces in enumerate(parts)])

    @functools.cached_property
    def edge_shares(self) -> list[Any]:
        return [ray.remote(EdgeShare).remote() for _ in range(CORES)]

    def _load_edges(self, file: str) -> Any:
        """Returns the out-degrees. An edge must leave each vertex."""
        counts = ray.get([share.load.remote(file, index) for index, share in enumerate(self.edge_shares)])
        degrees = numpy.zeros(max(count.size for count in counts))
        for count in counts:
            degrees[:count.size] += count
        return degrees

    def _write_values(self, values: Any, output: str) -> None:
        ray.get([share.write.remote(values, output, index) for index, share in enumerate(self.edge_shares)])

    def pagerank(self, file: str, output: str, iterations: int, damping: float = 0.85) -> None:
        degrees = self._load_edges(file)
        ranks = numpy.full(degrees.size, 1 / degrees.size)
        for _ in range(iterations):
            shares = ray.put(ranks / degrees)
            received = sum(ray.get([share.spread.remote(shares) for share in self.edge_shares]))
            ranks = (1 - damping) / degrees.size + damping * received
        self._write_values(ray.put(ranks), output)

    def wcc(self, file: str, output: str) -> None:
        """Hooks trees and flattens them, so the rounds grow with the logarithm of a path's length."""
        roots = numpy.arange(self._load_edges(file).size)
        while True:
            shared = ray.put(roots)
            parents = numpy.minimum.reduce(ray.get([share.hook.remote(shared) for share in self.edge_shares]))
            if numpy.array_equal(parents, roots):
                return self._write_values(shared, output)
            while not numpy.array_equal(roots := parents[parents], parents):
                parents = roots

    def bfs(self, file: str, output: str, source: int) -> None:
        self._write_values(self.edge_shares[0].search.remote(file, source), output)

    def load_rows(self, file: str) -> None:
        self.rows, columns = numpy.load(file, mmap_mode="r").shape
        self.origin = numpy.zeros(columns - 1)
        self.row_shares = [ray.remote(RowShare).remote(file, index) for index in range(CORES)]

    def logistic_regression(self) -> tuple[int, list[float]]:
        """Barzilai and Borwein's steps need only the gradient, so a pass is as cheap as can be. Returns the passes
        and the weights."""
        def gradient_at(weights: Any) -> Any:
            single = weights.astype(numpy.float32)
            return weights + sum(ray.get([share.gradient.remote(single) for share in self.row_shares]))

        weights, passes, rate = self.origin, 1, 4 / self.rows
        gradient = gradient_at(weights)
        small = 1e-6 * numpy.linalg.norm(gradient)
        while numpy.linalg.norm(gradient) > small and passes < 200:
            step = -rate * gradient
            weights, earlier, passes = weights + step, gradient, passes + 1
            gradient = gradient_at(weights)
            rate = step @ step / (step @ (gradient - earlier))
        return passes, weights.tolist()
