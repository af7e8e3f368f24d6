"""DuckDB in its process, on all cores."""
import os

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

    def _write(self, query: str, source: str, output: str) -> None:
        os.mkdir(output)
        self.connection.execute(f"COPY ({query}) TO $target (FORMAT csv, DELIMITER '\t', HEADER false)",
                                {"source": source, "target": f"{output}/part-0"})
