"""Graph algorithms, from the file of edges to each vertex's value as text, beside Ray actors that run NumPy."""
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from harness import answers, data
from harness.race import Case, race
from harness.settings import CORES, Settings
from harness.shoal import job

ITERATIONS = 10
OPTIONS: dict[str, dict[str, object]] = {"pagerank": {"iterations": ITERATIONS}, "wcc": {}, "bfs": {"source": 0}}


def _edges(settings: Settings, shape: str, vertices: int, *formats: str) -> Path:
    return data.made_by(settings, "NumPy", f"{shape}-{vertices}-{'-'.join(formats)}",
                        lambda folder: [("make_graph", folder, shape, vertices, formats)])


def _case(settings: Settings, name: str, vertices: int, file: Path, operator: str, with_sdk: bool = False) -> Case:
    stage = {"operator": operator, "options": OPTIONS[operator], "tasks": CORES, "input": {"files": file},
             "output": {"dir": settings.output}}
    ways = {"job": job(values=stage)}
    if with_sdk:
        ways["sdk"] = job(values={**stage, "program": settings.beside_program("algorithms"),
                                  "operator": f"my_{operator}"})
    return Case(name, f"{vertices} vertices", ways,
                {"Ray": (operator, file, settings.output, *OPTIONS[operator].values())}, answers.output_numbers)


@race
def pagerank(settings: Settings) -> Iterator[Case]:
    """Ten edges leave each vertex."""
    def sized(size: str) -> Case:
        count = settings.scaled(200_000 * data.SIZES[size])
        file = _edges(settings, "power_law", count, "txt") / "edges.txt"
        return _case(settings, f"pagerank_{size}", count, file, "pagerank", with_sdk=True)

    *lesser, large = map(sized, data.SIZES)
    yield from lesser
    vertices, formats = settings.scaled(500_000), ("txt", "npy", "parquet")
    for extension in formats:
        file = _edges(settings, "power_law", vertices, *formats) / f"edges.{extension}"
        yield dataclasses.replace(_case(settings, f"pagerank_{extension}", vertices, file, "pagerank"),
                                  sites={"embedded": None}, targets={"job/embedded": ("Ray", 2)})
    yield large


@race
def graph_shapes(settings: Settings) -> Iterator[Case]:
    vertices = settings.scaled(500_000)
    for shape, operators in (("hubs", ("pagerank", "wcc")), ("long_path", ("bfs", "wcc"))):
        file = _edges(settings, shape, vertices, "txt") / "edges.txt"
        yield from (_case(settings, f"{operator}_{shape}", vertices, file, operator) for operator in operators)
