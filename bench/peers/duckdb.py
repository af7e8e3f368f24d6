"""DuckDB in its process, on all cores."""
import os
from pathlib import Path
from typing import Any

import duckdb

from harness.settings import CORES

# With the dialect given, no time goes into guessing it.
LINES = "read_csv({}, columns = {{'line': 'VARCHAR'}}, header = false, auto_detect = false, quote = '')"


def _connect() -> Any:
    return duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Peer:
    def __init__(self) -> None:
        self.connection = _connect()

    def close(self) -> None:
        self.connection.close()

    def release_memory(self) -> None:
        self.close()
        self.connection = _connect()

    def on_lines(self, query: str, source: str, output: str | None = None) -> str | None:
        """The table `input` has the lines of a file or a folder. With no output, it returns the rows as lines."""
        files = f"{source}/*" if os.path.isdir(source) else source
        query = f"WITH input AS (FROM {LINES.format(_quoted(files))}) {query}"
        if output is None:
            return "".join(f"{line}\n" for (line,) in self.connection.execute(query).fetchall())
        self.write(query, output)
        return None

    def write(self, query: str, output: str) -> None:
        os.mkdir(output)
        self.connection.execute(f"COPY ({query}) TO $target (FORMAT csv, DELIMITER '\t', HEADER false)",
                                {"target": f"{output}/part-0"})

    def add_table(self, name: str, file: str, _schema: str | None = None) -> None:
        """Like Shoal, DuckDB finds a CSV file's types for itself in each query."""
        self.connection.execute(f"CREATE VIEW {name} AS FROM {_quoted(file)}")

    def query(self, text: str) -> object:
        return self.connection.execute(text).fetchall()

    def save(self, query: str, file: str) -> None:
        self.connection.execute(f"COPY ({query}) TO $file (FORMAT {Path(file).suffix[1:]})", {"file": file})

    def save_tpch(self, scale: float, folder: str) -> None:
        """Only for the build that has the generator; see install-peers."""
        self.connection.execute(f"CALL dbgen(sf = {scale})")
        for (name,) in self.connection.execute("SHOW TABLES").fetchall():
            self.connection.table(name).write_parquet(f"{folder}/{name}.parquet", compression="zstd",
                                                      row_group_size=122_880)
        for number, text in self.connection.execute("SELECT query_nr, query FROM tpch_queries()").fetchall():
            Path(folder, f"q{number:02}.sql").write_text(text)
