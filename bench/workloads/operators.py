"""The built-in operators, from files of lines to files of lines, beside the same in SQL."""
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from harness import answers, data
from harness.peer import xargs
from harness.race import Call, Case, race
from harness.settings import CORES, MIB, Settings
from harness.shoal import Workers, each, job, sql

USUAL_LINES = 1_200_000
USUAL_RECORDS = 1_000_000
WORDS = "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM input) GROUP BY word"
GNU_SORT = f'mkdir "$2" && LC_ALL=C sort -S $3 --parallel={CORES} -T "$2" -o "$2/part-0" "$1"'


def _reducing(settings: Settings, name: str, source: Path, method: str, query: str, *operators: str) -> Case:
    """The operators follow one another. `method` does the same in Ray, and `query` in SQL."""
    inputs: list[object] = [{"files": source}, *operators]
    stages = {operator: {"input": before, "operator": operator} for before, operator in zip(inputs, operators)}
    stages[operators[-1]]["output"] = {"dir": settings.output}
    return Case(name, data.describe_size(source),
                {"job": job(**stages), "sql": sql(query, {"input": source}, settings.output)},
                {"Ray": (method, source, settings.output), "DuckDB": ("on_lines", query, source, settings.output)},
                answers.unordered_output)


def word_count_case(settings: Settings, name: str, source: Path) -> Case:
    return _reducing(settings, name, source, "word_count", WORDS, "words", "count")


def count_case(settings: Settings, name: str, source: Path) -> Case:
    return _reducing(settings, name, source, "count", "SELECT line, count(*) FROM input GROUP BY line", "count")


def sort_case(settings: Settings, name: str, source: Path, key_bytes: int | None = None,
              with_spark: bool = False) -> Case:
    """The peers may order by the first `key_bytes` alone. Spark is slower than Ray, so most cases do without it."""
    query = f"SELECT line FROM input ORDER BY {f'line[:{key_bytes}]' if key_bytes else 'line'}"
    case = _reducing(settings, name, source, "sort", query, "sort")
    more: dict[str, Call] = {"GNU sort": (GNU_SORT, source, settings.output, "4G")}
    if with_spark:
        more["Spark"] = ("sort", source, key_bytes, settings.output)
    return dataclasses.replace(case, peers={**case.peers, **more}, answer=answers.ordered_output)


def as_job(case: Case, **changes: object) -> Case:
    """The same through the job file alone."""
    return dataclasses.replace(case, ways={"job": case.ways["job"]}, **changes)


def _texts(settings: Settings) -> Iterator[tuple[str, Path]]:
    return ((size, data.text(settings, settings.scaled(USUAL_LINES * times))) for size, times in data.SIZES.items())


@race
def word_count(settings: Settings) -> Iterator[Case]:
    *lesser, large = (word_count_case(settings, f"word_count_{size}", text) for size, text in _texts(settings))
    yield from lesser
    yield as_job(word_count_case(settings, "word_count", data.text(settings, settings.scaled(3_000_000))),
                 targets={"job/embedded": ("DuckDB", 3), "job/cluster": ("Ray", 4)})
    yield large


@race
def sort(settings: Settings) -> Iterator[Case]:
    def case(name: str, times: float) -> Case:
        records = data.records(settings, settings.scaled(USUAL_RECORDS * times))
        return sort_case(settings, name, records, data.KEY_BYTES, with_spark=times <= 5)

    *lesser, large = (case(f"sort_{size}", times) for size, times in data.SIZES.items())
    yield from lesser
    yield as_job(case("sort", 5), targets={"job/embedded": ("DuckDB", 3), "job/cluster": ("Spark", 5)})
    yield large


@race
def sort_beyond_memory(settings: Settings) -> Iterator[Case]:
    """Three times the worker's memory. The peak counts the scheduler and the client too."""
    memory_mib = 192
    records = data.records(settings, settings.scaled(3 * memory_mib * MIB // data.RECORD_BYTES))
    yield as_job(sort_case(settings, "sort_beyond_memory", records), sites={"cluster": Workers(1, CORES, memory_mib)},
                 peers={"GNU sort": (GNU_SORT, records, settings.output, f"{memory_mib}M")},
                 memory_limit_mib=memory_mib)


@race
def distinct(settings: Settings) -> Iterator[Case]:
    for size, text in _texts(settings):
        yield _reducing(settings, f"distinct_{size}", text, "distinct", "SELECT DISTINCT line FROM input", "distinct")


@race
def grep(settings: Settings) -> Iterator[Case]:
    """Prints the few lines that hold a plain text. Ray's tasks run GNU grep, which is faster than Arrow's kernel."""
    pattern = "abc"
    line = f'grep --line-buffered -F {pattern} "$0" || [ $? = 1 ]'
    command, query = ["sh", "-c", line], f"SELECT line FROM input WHERE contains(line, '{pattern}')"
    for size, text in _texts(settings):
        files = sorted(text.iterdir())
        ways = {"job": job(found={"input": {"files": text}, "operator": "grep", "options": {"pattern": pattern}}),
                "sql": sql(query, {"input": text}), "each": each(files, *command)}
        peers = {"Ray": ("commands", command, files), "DuckDB": ("on_lines", query, text),
                 "xargs": (xargs('-n1 sh -c "$2"'), text, line)}
        yield Case(f"grep_{size}", data.describe_size(text), ways, peers,
                   lambda output, printed: answers.printed_lines(output, printed.removeprefix("line\n")))
