"""MariaDB, from Debian."""

import getpass
import shutil
import subprocess
from contextlib import contextmanager

from servers import launch

PASSWORD = "s3cret-pw"
_SETUP = f"""create database if not exists shop;
create user if not exists app@'{launch.HOST}' identified by '{PASSWORD}';
grant all on shop.* to app@'{launch.HOST}';
"""


@contextmanager
def serve_with(server, initialise, *options):
    """MariaDB and MySQL differ only in their programs."""
    import pymysql

    port = launch.free_port()
    with launch.scratch() as folder:
        (folder / "setup.sql").write_text(_SETUP)
        own = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
        subprocess.run([initialise[0], *own, *initialise[1:]], check=True, capture_output=True)
        command = [server, *own, f"--port={port}", f"--socket={folder / 'socket'}", *options]
        command += [f"--bind-address={launch.HOST}", "--skip-name-resolve"]
        command += ["--character-set-server=utf8mb4", f"--init-file={folder / 'setup.sql'}"]
        command += ["--innodb-flush-log-at-trx-commit=0"]

        def ready():
            pymysql.connect(host=launch.HOST, port=port, user="app", password=PASSWORD).close()

        with launch.running(command, ready):
            yield f"mysql://app:{PASSWORD}@{launch.HOST}:{port}/shop"


def serve():
    """The URL of an empty database whose default collation ignores case and trailing spaces."""
    launch.debian("mariadb-server")
    server = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
    return serve_with(server, ["mariadb-install-db", "--skip-test-db"])
