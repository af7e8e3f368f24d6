"""Round trips and collectives between two ranks, beside the better MPI for each call and size.

A call's time includes the sender's writing of the data and the receiver's reading of it. It is up to eight times
longer when the two cores share no cache, and a virtual machine's cores move. So the sides take turns, each batch of
calls measures how far apart its cores are, and only batches at the same distance are compared."""
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import mpi
from harness.measure import execute
from harness.report import Row
from harness.settings import MIB, PROJECT, BenchError, Settings
from harness.shoal import Workers, start_cluster, write_job

# A cache line's round trip is well under this within a die, and well over it between dies.
FAR_SECONDS = 170e-9

Cell = tuple[str, str, int]  # The cores' distance, the call, and its bytes.
Operate = Callable[[str, Mapping[str, object]], str]


@contextmanager
def _gang(settings: Settings, transport: str) -> Iterator[Operate]:
    """Gives a function that runs one of bench/collectives.cpp's operators as a job."""
    with ExitStack() as stack:
        command: list[str | Path] = [settings.program, "run", "--resource", f"cpu={mpi.RANKS}"]
        if transport != "shm":
            config = f"encrypt_data = {str(transport == 'tls').lower()}"
            command = stack.enter_context(start_cluster(settings, Workers(mpi.RANKS, cores=1), config)).command("run")

        def operate(operator: str, options: Mapping[str, object]) -> str:
            stage = {"program": settings.beside_program("bench_collectives"), "operator": operator,
                     "options": options, "tasks": mpi.RANKS}
            return execute([*command, write_job(settings, ranks=stage)])
        yield operate


class Timings:
    """Each batch's seconds, by cell, side and way of calling."""

    def __init__(self) -> None:
        self.seconds: dict[Cell, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
        self._checksums: dict[tuple[str, str], str] = {}

    def add(self, side: str, printed: str) -> None:
        for call, size, way, seconds, *lines, checksum in map(str.split, printed.splitlines()):
            if self._checksums.setdefault((call, size), checksum) != checksum:
                raise BenchError(f"{side} reads other data than the rest in {call} of {size} B ({way})")
            before, after = ("far" if float(line) > FAR_SECONDS else "near" for line in lines)
            if before == after:
                self.seconds[before, call, int(size)][side, way].append(float(seconds))


def _size(size: int) -> str:
    return f"{size >> 20} MiB" if size >= MIB else f"{size >> 10} KiB" if size >= 1024 else f"{size} B"


def _rows(transport: str, timings: Timings) -> Iterator[Row]:
    for (distance, call, size), sides in sorted(timings.seconds.items()):
        peers = {side: times for side, times in sides.items() if side[0] in mpi.LAUNCH_FLAGS}
        for (side, way), ours in sides.items():
            if side != transport:
                continue
            row = Row(f"{call}_{transport}_{distance}", f"{_size(size)} {way}", shoal_seconds=statistics.median(ours))
            if ("tls", way) in sides:
                row.figures["tls_seconds"] = statistics.median(sides["tls", way])
            bare = [statistics.median(times) for (other, _), times in sides.items() if other == "bare"]
            if bare and (transport == "tcp" or way == "pool"):
                row.figures["bare_seconds"] = min(bare)
            if not peers:
                row.skipped = "MPI is not installed, or never ran at this distance"
                yield row
                continue
            (row.peer, row.figures["peer_way"]), theirs = min(peers.items(), key=lambda it: statistics.median(it[1]))
            spread = sorted(theirs)[len(theirs) * 3 // 4]
            row.peer_seconds = statistics.median(theirs)
            row.ratio = row.peer_seconds / statistics.median(ours)
            row.figures.update(batches=len(ours), peer_batches=len(theirs), peer_upper_quartile=spread)
            if (transport, way) == ("shm", "pool"):
                row.target, row.met = "2x", row.ratio >= 2
            else:
                row.target, row.met = "within MPI's spread", statistics.median(ours) <= spread
            yield row


def _time(settings: Settings, transports: tuple[str, ...]) -> Timings:
    timings = Timings()
    over_network = transports != ("shm",)
    peers = {name: [*launcher, str(int(over_network))]
             for name, launcher in mpi.launchers(settings, "mpi_collectives", over_network)}
    peers["bare"] = [settings.scratch / "bare"]
    source = PROJECT / "bench/peers" / ("bare_sockets.c" if over_network else "bare_collectives.c")
    execute(["gcc", "-O3", "-march=native", source, "-o", *peers["bare"]])
    counter, figures = settings.scratch / "counter", settings.scratch / "figures"
    counter.write_bytes(bytes(16))
    # Launches in shared memory are short, so it takes more of them to meet both distances.
    for _ in range(settings.runs * (1 if over_network else 3)):
        for transport in transports:
            figures.write_text("")
            with _gang(settings, transport) as operate:
                operate("time", {"scale": settings.scale, "counter": counter, "figures": figures})
            timings.add(transport, figures.read_text())
        for name, command in peers.items():
            timings.add(name, execute([*command, str(settings.scale), counter]))
    return timings


def _memory(settings: Settings, transport: str) -> Iterator[Row]:
    size = settings.scaled(256) * MIB
    with _gang(settings, transport) as operate:
        for call in ("broadcast", "all_reduce"):
            extra = max(int(operate("weigh", {"call": call, "way": way, "bytes": size}))
                        for way in ("ordinary", "pool"))
            yield Row(f"{call}_memory_{transport}", _size(size), shoal_peak_mib=extra / MIB, target="under 5% more",
                      met=extra < 0.05 * size)


def collectives(settings: Settings) -> Iterator[Row]:
    yield from _rows("shm", _time(settings, ("shm",)))
    yield from _rows("tcp", _time(settings, ("tcp", "tls")))
    for transport in ("shm", "tcp", "tls"):
        yield from _memory(settings, transport)
