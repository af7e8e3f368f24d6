"""Ray Core, with Arrow's kernels for the work on data."""
import os
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy
import pyarrow
import ray
from pyarrow import compute, csv, parquet

from harness.settings import CORES


class Idler:
    def call(self) -> int:
        return 1


def count_words(file: Path) -> Any:
    lines = csv.read_csv(file, csv.ReadOptions(column_names=["line"], use_threads=False),
                         convert_options=csv.ConvertOptions(column_types={"line": "string"}, check_utf8=False))
    counts = compute.value_counts(compute.list_flatten(compute.split_pattern(lines["line"], " ")))
    return pyarrow.Table.from_struct_array(counts)


class EdgeShare:
    def load(self, file: str, share: int) -> Any:
        """Returns the out-degrees of its share of the edges."""
        if file.endswith(".npy"):
            pairs = numpy.array_split(numpy.load(file, mmap_mode="r"), CORES)[share]
            self.sources, self.targets = numpy.ascontiguousarray(pairs.T)
        else:
            self.sources, self.targets = (column.to_numpy() for column in self.read_table(file, share).columns)
        return numpy.bincount(self.sources)

    @staticmethod
    def read_table(file: str, share: int) -> Any:
        if file.endswith(".parquet"):
            source = parquet.ParquetFile(file)
            return source.read_row_groups(range(share, source.num_row_groups, CORES), use_threads=False)
        text = pyarrow.memory_map(file).read_buffer()
        cuts = [text.size * index // CORES for index in (share, share + 1)]
        begin, end = (cut and cut + text[cut - 1:cut + 64].to_pybytes().index(b"\n") for cut in cuts)
        return csv.read_csv(text[begin:end], csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
                            csv.ParseOptions(delimiter=" "))

    def spread(self, shares: Any) -> Any:
        return numpy.bincount(self.targets, weights=shares[self.sources], minlength=shares.size)

    def write(self, ranks: Any, output: str, share: int) -> None:
        first, end = (ranks.size * index // CORES for index in (share, share + 1))
        table = pyarrow.table({"vertex": numpy.arange(first, end), "rank": ranks[first:end]})
        csv.write_csv(table, f"{output}/part-{share:05}", csv.WriteOptions(include_header=False, delimiter="\t"))


class RowShare:
    def __init__(self, file: str, share: int) -> None:
        rows = numpy.array_split(numpy.load(file, mmap_mode="r"), CORES)[share]
        self.signs, self.features = 2 * rows[:, 0] - 1, rows[:, 1:].copy()

    def gradient(self, weights: Any) -> Any:
        """Two matrix-vector products in single precision, which BLAS runs."""
        margins = self.signs * self.features.dot(weights)
        return self.features.T.dot(-self.signs / (1 + numpy.exp(margins)))


class Peer:
    def __init__(self) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        ray.init(num_cpus=CORES, include_dashboard=False, _node_ip_address="127.0.0.1", log_to_driver=False)
        self.count_words = ray.remote(count_words)

    def close(self) -> None:
        ray.shutdown()

    @cached_property
    def actors(self) -> list[Any]:
        return [ray.remote(Idler).remote() for _ in range(CORES)]

    def empty_tasks(self, count: int) -> int:
        """Calls on actors are Ray's fastest path. They go in windows, as a long backlog slows it down."""
        window = 5000
        done = 0
        for start in range(0, count, window):
            calls = range(start, min(start + window, count))
            done += sum(ray.get([self.actors[call % CORES].call.remote() for call in calls]))
        return done

    @cached_property
    def edge_shares(self) -> list[Any]:
        return [ray.remote(EdgeShare).remote() for _ in range(CORES)]

    def pagerank(self, file: str, iterations: int, damping: float, output: str) -> float:
        """The vertices count from 0, and each has an edge. Returns the seconds that writing the ranks took."""
        counts = ray.get([share.load.remote(file, index) for index, share in enumerate(self.edge_shares)])
        degrees = numpy.zeros(max(count.size for count in counts))
        for count in counts:
            degrees[:count.size] += count
        ranks = numpy.full(degrees.size, 1 / degrees.size)
        for _ in range(iterations):
            shares = ray.put(ranks / degrees)
            received = sum(ray.get([share.spread.remote(shares) for share in self.edge_shares]))
            ranks = (1 - damping) / degrees.size + damping * received
        started = time.perf_counter()
        os.mkdir(output)
        final = ray.put(ranks)
        ray.get([share.write.remote(final, output, index) for index, share in enumerate(self.edge_shares)])
        return time.perf_counter() - started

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

    def word_count(self, folder: str, output: str) -> None:
        tables = ray.get([self.count_words.remote(file) for file in Path(folder).iterdir()])
        totals = pyarrow.concat_tables(tables).group_by("values").aggregate([("counts", "sum")])
        os.mkdir(output)
        csv.write_csv(totals.select(["values", "counts_sum"]), f"{output}/part-0",
                      csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))
