"""Makes the inputs of the iterative workloads."""
import numpy
import pyarrow
from pyarrow import csv, parquet


class Peer:
    def close(self) -> None:
        pass

    def make_edges(self, folder: str, vertices: int) -> None:
        """Ten edges leave each vertex, and where they lead follows a power law. The three files hold the same."""
        rng = numpy.random.default_rng(1)
        odds = numpy.arange(1, vertices + 1) ** -0.7
        sources = numpy.arange(10 * vertices) // 10
        targets = rng.choice(rng.permutation(vertices), sources.size, p=odds / odds.sum())
        numpy.save(f"{folder}/edges.npy", numpy.column_stack([sources, targets]))
        table = pyarrow.table({"source": sources, "target": targets})
        parquet.write_table(table, f"{folder}/edges.parquet", row_group_size=vertices)
        csv.write_csv(table, f"{folder}/edges.txt", csv.WriteOptions(include_header=False, delimiter=" "))

    def make_rows(self, folder: str, count: int, features: int) -> None:
        """A label of 0 or 1, drawn from a logistic model, and then the features."""
        rng = numpy.random.default_rng(2)
        rows = rng.standard_normal((count, 1 + features), dtype=numpy.float32)
        rows[:, 0] = rows[:, 1:] @ rng.uniform(-1, 1, features) > rng.logistic(size=count)
        numpy.save(f"{folder}/rows.npy", rows)
