"""Ray Core, with Arrow's kernels for the work on data."""
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow
import ray
from pyarrow import compute, csv

from harness.settings import CORES


class Idler:
    def call(self) -> int:
        return 1


def count_words(file: Path) -> Any:
    lines = csv.read_csv(file, csv.ReadOptions(column_names=["line"], use_threads=False),
                         convert_options=csv.ConvertOptions(column_types={"line": "string"}, check_utf8=False))
    counts = compute.value_counts(compute.list_flatten(compute.split_pattern(lines["line"], " ")))
    return pyarrow.Table.from_struct_array(counts)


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

    def word_count(self, folder: str, output: str) -> None:
        tables = ray.get([self.count_words.remote(file) for file in Path(folder).iterdir()])
        totals = pyarrow.concat_tables(tables).group_by("values").aggregate([("counts", "sum")])
        os.mkdir(output)
        csv.write_csv(totals.select(["values", "counts_sum"]), f"{output}/part-0",
                      csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))
