"""Reading cached files: through views, and as lines and rows.

Shoal's time is the whole of `shoal run`. MPI's runs from opening the file to having the answer, and is that
of the fastest library, call size and kind of call."""
import functools
import hashlib
import itertools
import random
import string
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from harness import data, mpi
from harness.measure import NotInstalled, Side, Trial, compare, execute, time_command, time_shell
from harness.report import Row
from harness.settings import CORES, MIB, Settings
from harness.shoal import write_job

BLOCK_BYTES = 12 * MIB  # Holds whole tiles of each view, for each rank.
MPI_CALLS = ((1 << 15, 0), (1 << 19, 0), (1 << 19, 1))  # Words a call, and whether it is collective.


def _printing_side(settings: Settings, job: Path, answer: Callable[[str], object]) -> Side:
    def run() -> Trial:
        trial = time_command([settings.program, "run", job, "--resource", f"cpu={mpi.RANKS}"])
        return Trial(trial.seconds, answer(str(trial.result)))
    return nullcontext(run)


def _repeated(settings: Settings, name: str, blocks: int, block: Callable[[random.Random], bytes],
              header: bytes = b"") -> Path:
    return data.one_file(settings, f"{blocks}-{name}", lambda rng: [header, *itertools.repeat(block(rng), blocks)])


def _run_mpi(command: list[str | Path]) -> Trial:
    seconds, total = execute(command).split()
    return Trial(float(seconds), int(total))


@contextmanager
def _mpi_side(command: list[str | Path] | None) -> Iterator[Callable[[], Trial]]:
    if not command:
        raise NotInstalled
    yield functools.partial(_run_mpi, command)


def _wrapped_sum(printed: str) -> int:
    return int(dict(line.split() for line in printed.splitlines())["sum"]) % 2**64


def views(settings: Settings) -> Iterator[Row]:
    words = _repeated(settings, "words.bin", settings.scaled(256), lambda rng: rng.randbytes(BLOCK_BYTES))
    launchers = list(mpi.launchers(settings, "mpi_views"))
    for workload, block, stride, times_faster in (("view_8_of_48", 1, 6, 2), ("view_4k_of_8k", 512, 1024, 1),
                                                  ("view_contiguous", 512, 512, 1)):
        ways = [(name, [*launcher, words, str(block), str(stride), str(call_words), str(collective)])
                for name, launcher in launchers for call_words, collective in MPI_CALLS]
        name, command = min(ways, key=lambda way: _run_mpi(way[1]).seconds) if ways else ("MPI", None)
        view = {"etype": "uint64", "extent": stride, "blocks": [[0, block]]}
        job = write_job(settings, stats={"input": {"files": words, "view": view}, "operator": "stats"})
        row = compare(settings, workload, data.describe_size(words), peer_name=name,
                      shoal=_printing_side(settings, job, _wrapped_sum), peer=_mpi_side(command),
                      times_faster=times_faster)
        assert row.shoal_seconds
        row.figures["visible_gb_per_second"] = words.stat().st_size * block / stride / row.shoal_seconds / 1e9
        yield row


def collective_write(settings: Settings) -> Iterator[Row]:
    """Each rank writes 8 B of every 48 B of a new file, and then of one that exists. Both sides time themselves from
    opening the file to closing it, and neither syncs."""
    tiles = settings.scaled(2 * MIB)
    file = settings.scratch / "written.bin"
    program = settings.beside_program("bench_collective_write")
    job = write_job(settings, write={"program": program, "operator": "write", "tasks": mpi.RANKS,
                                     "options": {"file": file, "tiles": tiles, "call_words": 1 << 19}})
    # Open MPI's default, OMPIO, takes over ten times as long as its ROMIO for these pieces.
    ways = [(name, ["env", "OMPI_MCA_io=romio341", *launcher, file, str(tiles), str(call_words)])
            for name, launcher in mpi.launchers(settings, "mpi_write") for call_words in (1 << 15, 1 << 19)]

    def content(is_new: bool, _output: Path, _result: object) -> object:
        # Between the words of a new file, ROMIO may leave what its buffer held.
        return hashlib.sha256(memoryview(file.read_bytes()).cast("Q")[::3 if is_new else 1].tobytes()).hexdigest()

    def write(command: list[str | Path], old_blocks: int) -> Trial:
        file.unlink(missing_ok=True)
        with open(file, "wb") as old:
            old.writelines(itertools.repeat(b"\xff" * BLOCK_BYTES, old_blocks))
        return Trial(float(execute(command)))

    @contextmanager
    def side(command: list[str | Path] | None, old_blocks: int) -> Iterator[Callable[[], Trial]]:
        if not command:
            raise NotInstalled
        yield functools.partial(write, command, old_blocks)

    for workload, old_blocks in (("collective_write_new", 0), ("collective_write_over", tiles * 48 // BLOCK_BYTES)):
        name, command = min(ways, key=lambda way: write(way[1], old_blocks).seconds) if ways else ("MPI", None)
        yield compare(settings, workload, f"{tiles * 48 / 1e6:.0f} MB", peer_name=name, times_faster=2,
                      answer=functools.partial(content, old_blocks == 0),
                      shoal=side([settings.program, "run", job, "--resource", f"cpu={mpi.RANKS}"], old_blocks),
                      peer=side(command, old_blocks))


def _records(line: Callable[[list[str], random.Random], str]) -> Callable[[random.Random], bytes]:
    """Makes blocks of 100,000 records that each have a dash, and one that has none."""
    def block(rng: random.Random) -> bytes:
        words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(5000)]
        lines = ("-" + line(rng.choices(words, k=9), rng) for _ in range(100_000))
        return "".join([*lines, "end\n"]).encode()
    return block


def _plain_row(fields: list[str], _rng: random.Random) -> str:
    return ",".join(fields) + "\n"


def _quoted_row(fields: list[str], rng: random.Random) -> str:
    note = rng.choice([" ", " ", " ", ", ", '""', "\n"]).join(fields[7:])
    return "1," + ",".join(f'"{field}"' for field in [*fields[:7], note]) + "\r\n"


def splitting(settings: Settings) -> Iterator[Row]:
    """An inverted grep looks at each record. The peer only reads, with as many processes."""
    blocks = settings.scaled(160)
    header = b"a,b,c,d,e,f,g,h,i\n"
    for workload, name, row_text in (("split_lines", "lines.txt", _plain_row),
                                     ("split_csv", "plain.csv", _plain_row),
                                     ("split_quoted_csv", "quoted.csv", _quoted_row)):
        file = _repeated(settings, name, blocks, _records(row_text), header)
        job = write_job(settings, split={"input": {"files": file}, "operator": "grep",
                                         "options": {"pattern": "-", "invert": True}})
        half = file.stat().st_size // 2
        read = "dd if=$1 of=/dev/null bs=256K iflag=count_bytes,skip_bytes"
        both = f"{read} count={half} & {read} skip={half}; wait"
        row = compare(settings, workload, data.describe_size(file), peer_name="dd",
                      shoal=_printing_side(settings, job, lambda printed: printed.split().count("end")),
                      peer=nullcontext(lambda: Trial(time_shell(both, file).seconds, blocks)))
        assert row.shoal_seconds and row.ratio
        rate = file.stat().st_size / row.shoal_seconds / min(CORES, mpi.RANKS) / 1e9
        row.figures["gb_per_second_a_core"] = rate
        row.target, row.met = "0.8x, or 2 GB/s a core", row.ratio >= 0.8 or rate >= 2
        yield row
