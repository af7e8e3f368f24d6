"""Dask's data frames, read by Arrow. They have a module of their own so that Dask's start is timed without them."""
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


class Peer(distributed.Peer):
    def group(self, sales: str, key: str) -> object:
        return _fold_groups(_read(sales, key, "units", "price"), key)

    def join(self, sales: str, items: str) -> object:
        """A side of one partition is joined to each of the other's, with no shuffle."""
        whole_items = _read(items, "item", "kind", "weight").repartition(npartitions=1)
        joined = _read(sales, "item", "units", "price").merge(whole_items, on="item")
        return _fold_groups(joined.assign(units=joined.units * joined.weight), "kind")
