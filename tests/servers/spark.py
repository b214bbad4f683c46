"""Spark, from PyPI: a cluster of two executors, with a Spark Connect server in its driver."""

import os
import shutil
import sys
from contextlib import contextmanager
from typing import Any, NamedTuple

from servers import launch


class Cluster(NamedTuple):
    session: Any
    url: str


@contextmanager
def serve():
    import pyspark
    from pyspark.sql import SparkSession

    if not shutil.which("java"):
        launch.debian("default-jre-headless")
    os.environ |= {
        "SPARK_LOCAL_IP": launch.HOST,
        "SPARK_LOCAL_HOSTNAME": launch.HOST,
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_HOME": pyspark.__path__[0],
        "PYSPARK_PYTHON": sys.executable,
    }
    port, quick_start = launch.free_port(), "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    with launch.scratch() as folder:
        settings = {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": launch.HOST,
            "spark.driver.extraJavaOptions": quick_start,
            "spark.executor.extraJavaOptions": quick_start,
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": launch.HOST,
            "spark.connect.grpc.binding.port": str(port),
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "America/St_Johns",  # which must make no difference
        }
        session = SparkSession.builder.config(map=settings).getOrCreate()
        session.sparkContext.setLogLevel("OFF")
        try:
            yield Cluster(session, f"sc://{launch.HOST}:{port}")
        finally:
            session.stop()
