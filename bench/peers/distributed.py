"""Dask's distributed scheduler, with a process for each core."""
import gc
import subprocess
import sys

from distributed import Client

from harness.settings import CORES


class Peer:
    def __init__(self) -> None:
        self.client = Client(n_workers=CORES, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)

    def close(self) -> None:
        self.client.shutdown()

    def release_memory(self) -> None:
        self.client.run(gc.collect)

    def new_client(self) -> str:
        code = f"from distributed import Client; print(Client({self.client.scheduler.address!r}).submit(int).result())"
        return subprocess.check_output([sys.executable, "-c", code], stdin=subprocess.DEVNULL, text=True)

    def first_result(self) -> object:
        return self.client.submit(int).result()
