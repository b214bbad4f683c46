"""OpenSearch: one node, over plain HTTP."""

import os
import shutil
from contextlib import contextmanager
from urllib.request import urlopen

from servers.launch import HOST, conda, free_port, running, scratch


@contextmanager
def serving():
    """Its host and port."""
    prefix, port = conda("opensearch"), free_port()
    home = prefix / "libexec" / "opensearch"
    (home / "plugins").mkdir(exist_ok=True)
    # It will not run as root.
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
    with scratch() as folder:
        shutil.copytree(home / "config", folder / "config")
        # The stock options write a log into the installation, which that user may not.
        (folder / "config" / "jvm.options").write_text(
            "-Xms512m\n-Xmx512m\n-XX:TieredStopAtLevel=1\n-javaagent:agent/opensearch-agent.jar\n"
            "--add-opens=java.base/java.nio=ALL-UNNAMED\n"
        )
        for path in [folder, *folder.rglob("*")] if user else []:
            shutil.chown(path, "nobody")
        settings = {
            "discovery.type": "single-node",
            "network.host": HOST,
            "http.port": port,
            "transport.port": free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            "path.data": folder / "data",
            "path.logs": folder / "logs",
        }
        environment = {
            "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "PATH": "/usr/bin:/bin",
        }
        with running(
            [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())],
            lambda: urlopen(f"http://{HOST}:{port}/_cluster/health?wait_for_status=yellow").close(),
            env=environment,
            **user,
        ):
            yield f"{HOST}:{port}"
