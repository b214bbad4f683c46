"""Python environments apart from the tests' own, for other tools and for installs of tabvet."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from servers.launch import INSTALLS

CHECKOUT = Path(__file__).parents[2]


def run(*command, check=True, env=None, **options):
    """Run a program that must not find the checkout on its path."""
    outer = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, env=outer | (env or {}), **options)
    assert not (check and done.returncode), f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


def uv(*arguments):
    return run(sys.executable, "-m", "uv", *arguments)


def environment(folder, *requirements):
    """The folder of programs of a new environment with these packages."""
    uv("venv", "--quiet", "--clear", "--python", sys.executable, folder)
    uv("pip", "install", "--quiet", "--python", folder, *requirements)
    return folder / ("Scripts" if os.name == "nt" else "bin")


def tool(name, *requirements):
    """A program in an environment of its own, which is kept between runs."""
    folder = INSTALLS / f"py-{name}"
    found = shutil.which(name, path=folder / "bin")
    return Path(found) if found else environment(folder, *requirements) / name


def commit_all(folder):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    run("git", *author, "commit", "--quiet", "--no-verify", "--message", "Start", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def repository(folder):
    """A git repository of what it takes to install the checkout as it now is. Gives the commit."""
    shutil.copytree(CHECKOUT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(CHECKOUT / name, folder)
    return commit_all(folder)
