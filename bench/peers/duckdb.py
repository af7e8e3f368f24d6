"""DuckDB in its process, on all cores."""
import os
from pathlib import Path

import duckdb

from harness.settings import CORES

# With the dialect given, no time goes into guessing it.
LINES = "read_csv($source, columns = {'line': 'VARCHAR'}, header = false, auto_detect = false, quote = '')"


class Peer:
    def __init__(self) -> None:
        self.connection = duckdb.connect(config={"threads": CORES, "autoinstall_known_extensions": False})

    def close(self) -> None:
        self.connection.close()

    def word_count(self, folder: str, output: str) -> None:
        words = f"SELECT unnest(string_split(line, ' ')) AS word FROM {LINES}"
        self._write(f"SELECT word, count(*) FROM ({words}) GROUP BY word", f"{folder}/*", output)

    def sort(self, file: str, key_bytes: int, output: str) -> None:
        self._write(f"SELECT line FROM {LINES} ORDER BY line[:{key_bytes}]", file, output)

    def add_table(self, name: str, file: str, _schema: str | None) -> None:
        """Like Shoal, DuckDB finds a CSV file's types for itself in each query."""
        quoted = file.replace("'", "''")
        self.connection.execute(f"CREATE VIEW {name} AS FROM '{quoted}'")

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

    def _write(self, query: str, source: str, output: str) -> None:
        os.mkdir(output)
        self.connection.execute(f"COPY ({query}) TO $target (FORMAT csv, DELIMITER '\t', HEADER false)",
                                {"source": source, "target": f"{output}/part-0"})
