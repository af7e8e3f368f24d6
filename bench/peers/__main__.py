"""`PEER` prints the peer's first result. `PEER serve` reads lines of JSON, each a method's name and its
arguments, and answers each with the seconds and the result."""
import importlib
import json
import os
import sys
import time
from contextlib import closing


def main(name: str, mode: str | None = None) -> None:
    # The peers and their children print as they please, so replies get a descriptor of their own.
    replies = open(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    with closing(importlib.import_module(f"peers.{name}").Peer()) as peer:
        if mode != "serve":
            print(peer.first_result(), file=replies)
            return
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            started = time.perf_counter()
            result = getattr(peer, method)(*arguments)
            print(json.dumps([time.perf_counter() - started, result], default=str), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
