"""Makes the inputs of the iterative workloads."""
from typing import Any

import numpy
import pyarrow
from pyarrow import csv, parquet


def _power_law(rng: Any, vertices: int) -> tuple[Any, Any]:
    """Ten edges leave each vertex. The odds that one leads to the vertex of some rank fall as its power of 0.7."""
    ranks = (vertices * rng.random(10 * vertices) ** (1 / 0.3)).astype(int)
    return numpy.arange(ranks.size) // 10, rng.permutation(vertices)[ranks]


def _both_ways(ours: Any, theirs: Any) -> tuple[Any, Any]:
    return numpy.concatenate([ours, theirs]), numpy.concatenate([theirs, ours])


def _hubs(rng: Any, vertices: int) -> tuple[Any, Any]:
    """Each vertex is joined to each of four hubs."""
    return _both_ways(numpy.arange(4 * vertices) // 4, numpy.tile(rng.choice(vertices, 4), vertices))


def _long_path(rng: Any, vertices: int) -> tuple[Any, Any]:
    """One path, through all vertices in a random order."""
    order = rng.permutation(vertices)
    return _both_ways(order[:-1], order[1:])


GRAPHS = {"power_law": _power_law, "hubs": _hubs, "long_path": _long_path}


class Peer:
    def close(self) -> None:
        pass

    def make_graph(self, folder: str, shape: str, vertices: int, formats: list[str]) -> None:
        sources, targets = GRAPHS[shape](numpy.random.default_rng(1), vertices)
        table = pyarrow.table({"source": sources, "target": targets})
        if "npy" in formats:
            numpy.save(f"{folder}/edges.npy", numpy.column_stack([sources, targets]))
        if "parquet" in formats:
            parquet.write_table(table, f"{folder}/edges.parquet", row_group_size=vertices)
        if "txt" in formats:
            csv.write_csv(table, f"{folder}/edges.txt", csv.WriteOptions(include_header=False, delimiter=" "))

    def make_rows(self, folder: str, count: int, features: int) -> None:
        """A label of 0 or 1, drawn from a logistic model, and then the features."""
        rng = numpy.random.default_rng(2)
        rows = rng.standard_normal((count, 1 + features), dtype=numpy.float32)
        rows[:, 0] = rows[:, 1:] @ rng.uniform(-1, 1, features) > rng.logistic(size=count)
        numpy.save(f"{folder}/rows.npy", rows)
