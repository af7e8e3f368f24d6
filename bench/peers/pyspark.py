"""Spark in one JVM, its fastest form on one machine. No row passes through Python."""
import os
import sys
import tempfile

import pyspark
from pyspark.sql import SparkSession, functions

from harness.settings import CORES


class Peer:
    def __init__(self) -> None:
        os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
        self.session = SparkSession.builder.master(f"local[{CORES}]").config(map={
            "spark.driver.memory": "4g",
            "spark.local.dir": tempfile.gettempdir(),
            # Broadcast or hash a join's side once its true size is known, rather than sort both.
            "spark.sql.adaptive.autoBroadcastJoinThreshold": "64m",
            "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "256m",
            # The default of 100 would drop a query's compiled code before its next turn.
            "spark.sql.codegen.cache.maxEntries": 5000,
            "spark.sql.shuffle.partitions": 2 * CORES,
            "spark.sql.warehouse.dir": tempfile.gettempdir(),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }).getOrCreate()

    def close(self) -> None:
        self.session.stop()

    def release_memory(self) -> None:
        """The JVM then hands back the part of its heap that is free."""
        self.session.sparkContext._jvm.System.gc()

    def sort(self, file: str, key_bytes: int | None, output: str) -> None:
        key = functions.substring("value", 1, key_bytes) if key_bytes else "value"
        self.session.read.text(file).sort(key).write.text(output)

    def shuffle(self, width: int, pattern: str) -> str:
        """A filter that asks for its partition cannot be moved before the shuffle."""
        numbers = self.session.range(width * width, numPartitions=width).selectExpr("string(id) AS value")
        found = numbers.repartition(width, "value").where(f"value LIKE '%{pattern}%' OR spark_partition_id() < 0")
        return "".join(f"{row.value}\n" for row in found.collect())

    def add_table(self, name: str, file: str, schema: str | None) -> None:
        """Without its schema, Spark would read all of a CSV file to find the types."""
        read = self.session.read
        table = read.csv(file, schema, header=True) if file.endswith(".csv") else read.parquet(file)
        table.createOrReplaceTempView(name)

    def query(self, text: str) -> object:
        return self.session.sql(text).collect()
