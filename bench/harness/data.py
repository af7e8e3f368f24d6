"""Seeded inputs, made once for each size."""
import itertools
import os
import random
import shutil
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from harness.peer import start_peer
from harness.settings import Settings

RECORD_BYTES = 100
KEY_BYTES = 10
SIZES = {"small": 0.01, "usual": 1, "large": 10}  # As multiples of a workload's usual size.


def cached(settings: Settings, name: str, fill: Callable[[Path, random.Random], None]) -> Path:
    folder = settings.data / name
    if not folder.exists():
        draft = settings.scratch / name
        draft.mkdir()
        fill(draft, random.Random(name))
        # Otherwise the writing back would fall into somebody's timing.
        os.sync()
        shutil.move(draft, folder)
    return folder


def made_by(settings: Settings, peer: str, name: str, calls: Callable[[Path], Iterable[Sequence[object]]]) -> Path:
    """`calls` gives the methods of the peer that fill a folder, with their arguments."""
    def fill(folder: Path, _rng: object) -> None:
        with start_peer(settings, peer) as call:
            for step in calls(folder):
                call(*step)
    return cached(settings, name, fill)


def one_file(settings: Settings, name: str, blocks: Callable[[random.Random], Iterable[bytes]]) -> Path:
    def fill(folder: Path, rng: random.Random) -> None:
        with open(folder / name, "wb") as file:
            file.writelines(blocks(rng))
    return cached(settings, name, fill) / name


def phrases(rng: random.Random, count: int, words: int, alphabets: Sequence[str]) -> list[bytes]:
    """Lines in which half a million words occur by Zipf's law."""
    vocabulary = ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(3, 9))) for _ in range(500_000)]
    odds = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    return [(" ".join(rng.choices(vocabulary, cum_weights=odds, k=words)) + "\n").encode() for _ in range(count)]


def text(settings: Settings, lines: int) -> Path:
    """A folder of eight files, with twelve words a line. They are drawn from at most a million different lines."""
    def fill(folder: Path, rng: random.Random) -> None:
        different = phrases(rng, min(lines, 1_000_000), 12, [string.ascii_lowercase])
        for part in range(8):
            (folder / f"{part}.txt").write_bytes(b"".join(rng.choices(different, k=len(range(part, lines, 8)))))
    return cached(settings, f"prose-{lines}", fill)


def random_lines(rng: random.Random, count: int, width: int, shared: int = 0) -> Iterator[bytes]:
    """Letters and digits, in lines of `width` bytes with the line end. All start with the same `shared` bytes."""
    alphabet = ((string.ascii_letters + string.digits) * 5)[:256].encode()
    step = max(1, 10_000_000 // width)
    for start in range(0, count, step):
        size = min(step, count - start)
        block = bytearray(rng.randbytes(size * width).translate(alphabet))
        for column in range(shared):
            block[column::width] = alphabet[column:column + 1] * size
        block[width - 1::width] = b"\n" * size
        yield block


def records(settings: Settings, count: int) -> Path:
    return one_file(settings, f"records-{count}.txt", lambda rng: random_lines(rng, count, RECORD_BYTES))


def many_files(settings: Settings, count: int, most_bytes: int) -> Path:
    """Each has one line, and each thousand has a folder."""
    def fill(folder: Path, rng: random.Random) -> None:
        for index in range(count):
            file = folder / f"{index // 1000:03}" / f"{index:06}.txt"
            file.parent.mkdir(exist_ok=True)
            file.write_text(rng.randbytes(rng.randint(most_bytes // 40, most_bytes // 2)).hex() + "\n")
    return cached(settings, f"files-{count}-{most_bytes}", fill)


def describe_size(path: Path) -> str:
    files = path.iterdir() if path.is_dir() else [path]
    return f"{sum(file.stat().st_size for file in files) / 1e6:.0f} MB"
