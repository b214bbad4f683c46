"""Trino, from conda-forge, with its in-memory connector alone."""

import os
from contextlib import closing, contextmanager

from servers import launch


@contextmanager
def serve():
    from trino.dbapi import connect

    prefix, port, host = launch.conda("trino-server"), launch.free_port(), launch.HOST
    with launch.scratch() as folder:
        files = {
            "node.properties": ["node.environment=test", f"node.bind-ip={host}"],
            "config.properties": ["coordinator=true", f"http-server.http.port={port}"],
            "jvm.config": ["-Xmx2G", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M"],
            "catalog/memory.properties": ["connector.name=memory"],
        }
        files["node.properties"] += [f"node.internal-address={host}"]
        files["config.properties"] += [f"discovery.uri=http://{host}:{port}"]
        files["config.properties"] += [f"plugin.dir={folder / 'plugin'}"]
        files["jvm.config"] += [f"-Dcom.sun.management.jmxremote.host={host}"]
        (folder / "etc" / "catalog").mkdir(parents=True)
        for name, lines in files.items():
            (folder / "etc" / name).write_text("\n".join(lines))
        (folder / "plugin").mkdir()
        (folder / "plugin" / "memory").symlink_to(prefix / "opt/trino-server/plugin/memory")

        def ready():  # it answers some seconds before it has a node to run a query on
            with closing(connect(host=host, port=port, user="app", max_attempts=1)) as connection:
                cursor = connection.cursor()
                cursor.execute("CREATE TABLE memory.default.ready AS SELECT 1 AS n").fetchall()
                cursor.execute("DROP TABLE memory.default.ready").fetchall()

        command = ["bash", prefix / "bin" / "trino-server", "run"]
        command += ["--etc-dir", folder / "etc", "--data-dir", folder / "data"]
        path = {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        with launch.running(command, ready, env=os.environ | path):
            yield f"trino://app@{host}:{port}/memory/default"
