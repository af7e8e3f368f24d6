"""Seeded inputs, made once for each size."""
import itertools
import os
import random
import shutil
import string
from collections.abc import Callable
from pathlib import Path

from harness.settings import Settings

RECORD_BYTES = 100
KEY_BYTES = 10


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


def text(settings: Settings, lines: int) -> Path:
    """A folder of eight files, with twelve words a line. Half a million words occur by Zipf's law."""
    def fill(folder: Path, rng: random.Random) -> None:
        vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(500_000)]
        odds = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
        for part in range(8):
            with open(folder / f"{part}.txt", "w") as file:
                for _ in range(part, lines, 8):
                    print(" ".join(rng.choices(vocabulary, cum_weights=odds, k=12)), file=file)
    return cached(settings, f"text-{lines}", fill)


def records(settings: Settings, count: int) -> Path:
    """A file of random letters and digits, in lines of RECORD_BYTES with the line end."""
    def fill(folder: Path, rng: random.Random) -> None:
        alphabet = ((string.ascii_letters + string.digits) * 5)[:256].encode()
        step = 100_000
        with open(folder / "records.txt", "wb") as file:
            for start in range(0, count, step):
                size = min(step, count - start)
                block = bytearray(rng.randbytes(size * RECORD_BYTES).translate(alphabet))
                block[RECORD_BYTES - 1::RECORD_BYTES] = b"\n" * size
                file.write(block)
    return cached(settings, f"records-{count}", fill) / "records.txt"


def describe_size(path: Path) -> str:
    files = path.iterdir() if path.is_dir() else [path]
    return f"{sum(file.stat().st_size for file in files) / 1e6:.0f} MB"
