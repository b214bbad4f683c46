"""PostgreSQL, from Debian."""

import os
import pwd
import subprocess
from contextlib import contextmanager
from pathlib import Path

from servers import launch

PASSWORD = "s3cret-pw"


def _programs():
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        launch.debian("postgresql")
        return _programs()
    return found[-1].parent


@contextmanager
def serve(*settings, linguistic=True):
    """The URL of an empty database whose collation, unless told otherwise, puts a before B."""
    programs, port = _programs(), launch.free_port()
    with launch.scratch() as folder:
        owner = {}
        if os.geteuid() == 0:  # it refuses to run as root
            user = pwd.getpwnam("postgres")
            os.chown(folder, user.pw_uid, user.pw_gid)
            owner = {"user": user.pw_uid, "group": user.pw_gid, "cwd": folder}
        (folder / "password").write_text(PASSWORD)
        create = [programs / "initdb", "-D", folder / "data", "-U", "postgres", "-E", "UTF8"]
        create += ["--locale=C.UTF-8", "--no-sync"]
        create += ["--locale-provider=icu", "--icu-locale=en-US"] if linguistic else []
        create += ["--auth=scram-sha-256", f"--pwfile={folder / 'password'}"]
        subprocess.run(create, check=True, capture_output=True, **owner)
        command = [programs / "postgres", "-D", folder / "data", "-p", port, "-k", folder]
        for setting in (f"listen_addresses={launch.HOST}", "fsync=off", *settings):
            command += ["-c", setting]
        ready = [programs / "pg_isready", "-q", "-h", launch.HOST, "-p", str(port)]
        with launch.running(command, lambda: subprocess.run(ready, check=True), **owner):
            yield f"postgresql://postgres:{PASSWORD}@{launch.HOST}:{port}/postgres"


def execute(url, *statements):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def load(url, table, frame):
    """Make a table of a Polars frame."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(table, frame.to_arrow(), mode="replace")
