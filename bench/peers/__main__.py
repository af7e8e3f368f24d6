"""`PEER` prints the peer's first result. `PEER WORKLOAD JSON_ARGUMENTS` runs the workload for each line of
standard input, and prints the seconds and the result."""
import importlib
import json
import os
import sys
import time
from contextlib import closing


def main(name: str, workload: str | None = None, arguments: str = "[]") -> None:
    # The peers and their children print as they please, so replies get a descriptor of their own.
    replies = open(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    with closing(importlib.import_module(f"peers.{name}").Peer()) as peer:
        if workload is None:
            print(peer.first_result(), file=replies)
            return
        for _ in sys.stdin:
            started = time.perf_counter()
            result = getattr(peer, workload)(*json.loads(arguments))
            print(json.dumps([time.perf_counter() - started, result]), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
