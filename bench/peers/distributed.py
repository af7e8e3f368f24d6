"""Dask's distributed scheduler, with a process for each core."""
import gc

from distributed import Client

from harness.settings import CORES


class Peer:
    def __init__(self) -> None:
        self.client = Client(n_workers=CORES, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)

    def close(self) -> None:
        self.client.shutdown()

    def release_memory(self) -> None:
        self.client.run(gc.collect)

    def first_result(self) -> object:
        return self.client.submit(int).result()
