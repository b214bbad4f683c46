"""Installing a server, starting it on loopback, and stopping it again. Nothing here skips."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

HOST = "127.0.0.1"
# Readable by all, since some servers refuse to run as root.
INSTALLS = Path(
    os.environ.get("TABVET_TEST_INSTALLS", Path(tempfile.gettempdir(), "tabvet-servers"))
)


def as_root(*command):
    subprocess.run([*([] if os.geteuid() == 0 else ["sudo"]), *command], check=True)


def debian(*packages):
    """Install these Debian packages, unless they are there."""
    status = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *packages]
    if subprocess.run(status, capture_output=True, text=True).stdout != "installed " * len(
        packages
    ):
        apt = [
            "env",
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "-qq",
            "-oDPkg::Lock::Timeout=300",
        ]
        as_root(*apt, "update")
        as_root(*apt, "install", "--yes", "--no-install-recommends", *packages)


def conda(package):
    """The prefix of an environment with this conda-forge package."""
    prefix = INSTALLS / package
    if not (prefix / ".complete").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", prefix, package], check=True)
        (prefix / ".complete").touch()
    return prefix


_ports_given = set()


def free_port():
    """Never the same twice: the system may offer one again before its server has bound it."""
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


@contextmanager
def scratch():
    """A folder that a server's own user can reach."""
    folder = Path(tempfile.mkdtemp(prefix="tabvet-server-"))
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def accepts(port):
    return lambda: socket.create_connection((HOST, port), timeout=1).close()


@contextmanager
def running(command, ready, *, patience=180, **options):
    """Run a server until the block ends. `ready` raises until it can be used."""
    with tempfile.TemporaryFile() as log:
        words = list(map(str, command))
        server = subprocess.Popen(words, stdout=log, stderr=log, start_new_session=True, **options)
        try:
            _wait(server, ready, patience, log)
            yield server
        finally:
            for stop in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(server.pid, stop)
                    server.wait(3)


def _wait(server, ready, patience, log):
    deadline = time.monotonic() + patience
    while True:
        try:
            return ready()
        except Exception as error:
            if server.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                output = log.read().decode(errors="replace")[-3000:]
                raise RuntimeError(f"{server.args[0]} did not start:\n{output}") from error
            time.sleep(0.2)
