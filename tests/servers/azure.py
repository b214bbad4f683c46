"""Azurite, Microsoft's own emulator of Blob Storage."""

import os
import subprocess
from contextlib import contextmanager

from servers.launch import HOST, INSTALLS, accepts, free_port, running, scratch

ACCOUNT, KEY = "test", "dGVzdGtleQ=="


@contextmanager
def serving():
    """The account's endpoint."""
    program = INSTALLS / "azurite" / "node_modules" / ".bin" / "azurite-blob"
    if not program.exists():
        install = ["npm", "install", "--silent", "--no-audit", "--no-fund"]
        subprocess.run([*install, "--prefix", INSTALLS / "azurite", "azurite"], check=True)
    port = free_port()
    with scratch() as folder:
        command = [program, "--blobHost", HOST, "--blobPort", port, "--location", folder]
        command += ["--disableTelemetry", "--skipApiVersionCheck"]
        accounts = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
        with running(command, accepts(port), env=os.environ | accounts):
            yield f"http://{HOST}:{port}/{ACCOUNT}"
