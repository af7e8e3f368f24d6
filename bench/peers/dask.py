"""Dask's workloads. They have a module of their own so that Dask's start is timed without its data frames."""
import json
import time
import urllib.request
from typing import Any

from dask import dataframe  # type: ignore[import]

from peers import distributed


def _read(file: str, *columns: str) -> Any:
    if file.endswith(".csv"):
        return dataframe.read_csv(file, usecols=list(columns), blocksize="32MB", engine="pyarrow",
                                  dtype_backend="pyarrow")
    return dataframe.read_parquet(file, columns=list(columns), blocksize="64MB")


def _fold_groups(sales: Any, key: str) -> object:
    groups = sales.groupby(key).agg({"units": "sum", "price": "mean"}).compute()
    return [[len(groups), float((groups.units.astype(float) ** 2).sum()), float(groups.price.sum())]]


def _state(key: str, dask_scheduler: Any) -> str:
    return str(dask_scheduler.tasks[key].state)


def _states(dask_scheduler: Any) -> list[tuple[str, str]]:
    return [(key, task.state) for key, task in dask_scheduler.tasks.items()]


class Peer(distributed.Peer):
    held: list[Any] = []

    def load(self, count: int) -> None:
        """So many tasks wait for a resource that nobody has, and empty ones keep the workers busy for some seconds."""
        self.held = self.held or self.client.map(abs, range(count), resources={"missing": 1})
        self.busy = self.client.map(int, range(5000), pure=False)
        while self.metrics() < count or not any(future.done() for future in self.busy):
            time.sleep(0.1)

    def status(self) -> object:
        return self.client.run_on_scheduler(_state, self.held[0].key) == "no-worker"

    def jobs(self) -> int:
        return sum(state == "no-worker" for _, state in self.client.run_on_scheduler(_states))

    def metrics(self) -> int:
        """Its page of counts, which unlike its /metrics needs no further library."""
        address = f"http://127.0.0.1:{self.client.cluster.scheduler.http_server.port}/json/counts.json"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            return int(json.load(page)["unrunnable"])

    def group(self, sales: str, key: str) -> object:
        return _fold_groups(_read(sales, key, "units", "price"), key)

    def join(self, sales: str, items: str) -> object:
        """A side of one partition is joined to each of the other's, with no shuffle."""
        whole_items = _read(items, "item", "kind", "weight").repartition(npartitions=1)
        joined = _read(sales, "item", "units", "price").merge(whole_items, on="item")
        return _fold_groups(joined.assign(units=joined.units * joined.weight), "kind")
