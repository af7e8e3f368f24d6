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
            "spark.sql.shuffle.partitions": 2 * CORES,
            "spark.sql.warehouse.dir": tempfile.gettempdir(),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }).getOrCreate()

    def close(self) -> None:
        self.session.stop()

    def sort(self, file: str, key_bytes: int, output: str) -> None:
        self.session.read.text(file).sort(functions.substring("value", 1, key_bytes)).write.text(output)
