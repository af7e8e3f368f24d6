"""Ray's actors for iterative work. Each holds a share of the input, and computes with NumPy."""
from collections import deque
from typing import Any

import numpy
import pyarrow

from harness.settings import CORES
from peers import arrow

UNREACHED = 2**63 - 1


class EdgeShare:
    """The vertices count from 0."""

    def load(self, file: str, share: int, shares: int = CORES) -> Any:
        """Returns the out-degrees of its share of the edges."""
        if file.endswith(".npy"):
            pairs = numpy.array_split(numpy.load(file, mmap_mode="r"), shares)[share]
            self.sources, self.targets = numpy.ascontiguousarray(pairs.T)
        else:
            self.sources, self.targets = (column.to_numpy() for column in arrow.read_table((file, share, shares)))
        return numpy.bincount(self.sources)

    def spread(self, shares: Any) -> Any:
        return numpy.bincount(self.targets, weights=shares[self.sources], minlength=shares.size)

    def hook(self, roots: Any) -> Any:
        """Hangs each tree below the least one that it touches, and forgets the edges within trees."""
        ours, theirs = roots[self.sources], roots[self.targets]
        between = ours != theirs
        self.sources, self.targets = numpy.maximum(ours, theirs)[between], numpy.minimum(ours, theirs)[between]
        parents = roots.copy()
        numpy.minimum.at(parents, self.sources, self.targets)
        return parents

    def search(self, file: str, source: int) -> Any:
        """Alone and with a plain queue, as a long path has only one vertex at each depth."""
        degrees = self.load(file, 0, 1)
        starts = [0, *numpy.cumsum(degrees).tolist()]
        targets = self.targets[numpy.argsort(self.sources)].tolist()
        depths, queue = [UNREACHED] * degrees.size, deque([source])
        depths[source] = 0
        while queue:
            vertex = queue.popleft()
            for target in targets[starts[vertex]:starts[vertex + 1]]:
                if depths[target] == UNREACHED:
                    depths[target] = depths[vertex] + 1
                    queue.append(target)
        return numpy.array(depths)

    def write(self, values: Any, output: str, share: int) -> None:
        first, end = (values.size * index // CORES for index in (share, share + 1))
        arrow.write(pyarrow.table({"vertex": numpy.arange(first, end), "value": values[first:end]}), output, share)


class RowShare:
    def __init__(self, file: str, share: int) -> None:
        rows = numpy.array_split(numpy.load(file, mmap_mode="r"), CORES)[share]
        self.signs, self.features = 2 * rows[:, 0] - 1, rows[:, 1:].copy()

    def gradient(self, weights: Any) -> Any:
        """Two matrix-vector products in single precision, which BLAS runs."""
        margins = self.signs * self.features.dot(weights)
        return self.features.T.dot(-self.signs / (1 + numpy.exp(margins)))
