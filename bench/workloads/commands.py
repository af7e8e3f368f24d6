"""Shell commands over files and streams. Ray's tasks run the same commands."""
import random
from collections.abc import Iterator
from pathlib import Path

from harness import answers, data
from harness.peer import xargs
from harness.race import Case, race
from harness.settings import CORES, Settings
from harness.shoal import each, job


def _checksums(_output: Path, printed: str) -> object:
    """Without the files' names."""
    return sorted(line.split()[:2] for line in printed.splitlines())


@race
def each_file(settings: Settings) -> Iterator[Case]:
    for size, times in data.SIZES.items():
        folder = data.many_files(settings, settings.scaled(500 * times), most_bytes=100_000)
        files = sorted(folder.glob("*/*"))
        yield Case(f"each_file_{size}", f"{len(files)} files",
                   {"job": job(sums={"input": {"files": folder, "split": "file"}, "command": ["cksum"]}),
                    "each": each(files, "cksum")},
                   {"Ray": ("commands", ["cksum"], files, 8 * CORES),
                    "xargs": (xargs("-n1 cksum"), folder)}, _checksums)


@race
def small_files(settings: Settings) -> Iterator[Case]:
    count = settings.scaled(100_000)
    folder = data.many_files(settings, count, most_bytes=2000)
    yield Case("small_files", f"{count} files",
               {"job": job(lines={"input": {"files": folder}, "command": ["wc", "-l"]})},
               {"Ray": ("count_lines", folder),
                "xargs": (xargs("cat | wc -l"), folder)},
               answers.printed_total, targets={"job/embedded": ("xargs", 1)})


@race
def uneven_tasks(settings: Settings) -> Iterator[Case]:
    """Most tasks end at once. A few sleep for a while, and four long ones stand side by side in the middle."""
    rng = random.Random(1)
    count = settings.scaled(500)
    seconds = [0.02 if rng.random() < 0.04 else 0 for _ in range(count)]
    seconds[count // 2:count // 2] = [0.4 * min(settings.scale, 1)] * 4
    yield Case("uneven_tasks", f"{len(seconds)} tasks", {"each": each(seconds, "sleep")},
               {"Ray": ("commands", ["sleep"], seconds),
                "xargs": (f'printf "%s\\n" "$@" | xargs -n1 -P{CORES} sleep', *seconds)},
               answers.returned, figures={"asleep_seconds_a_core": sum(seconds) / CORES})


@race
def streams(settings: Settings) -> Iterator[Case]:
    """A filter from files to files, and one command that feeds another: in one task, and through an exchange."""
    text = data.text(settings, settings.scaled(12_000_000))
    files, size = sorted(text.iterdir()), data.describe_size(text)
    upper = 'mkdir -p "$0" && tr a-z A-Z <"$1" >"$0/part-${1##*/}"'
    filter_all = xargs('-n1 sh -c "$2" "$3"')
    yield Case("stream_filter", size,
               {"job": job(upper={"input": {"files": text}, "command": ["tr", "a-z", "A-Z"],
                                  "output": {"dir": settings.output}})},
               {"Ray": ("commands", ["sh", "-c", upper, settings.output], files),
                "xargs": (filter_all, text, upper, settings.output),
                "xargs and sync": (f'{filter_all} && sync "$3"/*', text, upper, settings.output)},
               answers.ordered_output)
    source, sink = ["cat", *files], ["wc", "-l"]
    for exchange in ("forward", "gather"):
        yield Case(f"stream_{exchange}", size,
                   {"job": job(source={"command": source},
                               sink={"input": {"from": "source", "exchange": exchange}, "command": sink})},
                   {"Ray": ("stream", source, sink), "a pipe": ('cat "$@" | wc -l', *files)}, answers.printed_total)
