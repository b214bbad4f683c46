"""Runs commands in forked processes, which spares each its imports, and does them harm.

It reads a list of jobs on each line, runs them at once, and answers with how each ended. A step is
anything that changes a file or a folder.
"""

import json
import os
import pkgutil
import resource
import shlex
import signal
import sqlite3
import sys
import threading
from contextlib import suppress
from importlib import import_module
from itertools import count

import click

import tabvet
from tabvet.cli.main import cli, main

STEPS = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "sqlite3.write"}


def kill():
    os.killpg(0, signal.SIGKILL)


def count_steps(counted, fatal, delay):
    numbers, connect = count(), sqlite3.connect

    def watch(event, arguments):
        if event in STEPS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            os.write(counted, b".")
            if next(numbers) == fatal:
                threading.Timer(delay, kill).start() if delay else kill()

    def statement(sql):
        if sql.upper().startswith(("INSERT", "UPDATE", "DELETE", "COMMIT")):
            sys.audit("sqlite3.write")

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statement)
        return connection

    sqlite3.connect = traced
    sys.addaudithook(watch)


def start(command, folder, fatal=None, delay=0, room=None):
    """`command` is tabvet's arguments, or Python. `room` limits the size of files."""
    (steps, counted), (errors, said) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        os.dup2(said, 2)
        prepare(command, folder, room)
        count_steps(counted, fatal, delay)
        main()  # which never returns
    os.close(counted)
    os.close(said)
    return child, steps, errors


def prepare(command, folder, room):
    os.setpgid(0, 0)
    os.chdir(folder)
    os.environ["TMPDIR"] = os.path.abspath("tmp")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    # Even a few rows then go through temporary files.
    tabvet.analytics.spill.MEMORY_BYTES = 0
    if command.startswith("import tabvet"):
        script = click.Command("script", callback=lambda: exec(command, {}))
        cli.get_command, sys.argv[1:] = lambda *_: script, ["rules"]
    else:
        sys.argv[1:] = shlex.split(command)


def finish(child, steps, errors):
    with open(errors) as said, open(steps) as counted:
        ending = {"errors": said.read(), "steps": len(counted.read())}
    return ending | {"exit": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])}


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for module in pkgutil.walk_packages(tabvet.__path__, "tabvet."):
        if not module.name.endswith("__main__") and ".web" not in module.name:
            with suppress(ImportError, tabvet.TabvetError):
                import_module(module.name)
    for line in sys.stdin:
        started = [start(**job) for job in json.loads(line)]
        print(json.dumps([finish(*each) for each in started]), flush=True)
