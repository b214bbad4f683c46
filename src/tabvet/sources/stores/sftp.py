"""SFTP. The server's key must already be known, as it is once `ssh` has been there."""

import logging
import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import parse_qsl

from tabvet.model import progress
from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.sources.resources import Resource
from tabvet.sources.stores.address import CONNECT_SECONDS, PATIENCE_SECONDS, Address, unreachable
from tabvet.sources.stores.store import Entry, FileServer, find_remote

try:
    import paramiko
except ImportError:
    raise MissingExtraError("SFTP", "sftp") from None

OPENS = ("sftp://",)
# It logs a traceback for each failed connection, which Python would print.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")
_REQUESTS_AHEAD = 128


class _RefuseStrangers(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    def missing_host_key(self, client: Any, hostname: str, key: Any) -> None:
        raise SourceError(
            f"the server's key is not a known one. It offers {key.get_name()} {key.fingerprint}. "
            "If that is right, connect once with sftp, or name a file in ?known_hosts=."
        )


class Sftp(FileServer):
    def __init__(self, address: Address, label: str) -> None:
        self.label = label
        options = {name: Path(path).expanduser() for name, path in parse_qsl(address.query)}
        if options.keys() - {"key", "known_hosts"}:
            raise SourceError("an SFTP URL takes only ?key= and ?known_hosts=", where=label)
        if absent := [name for name, path in options.items() if not path.is_file()]:
            raise SourceError(f"there is no file at the path in ?{absent[0]}=", where=label)
        self._ssh = paramiko.SSHClient()
        self._ssh.set_missing_host_key_policy(_RefuseStrangers())
        key = options.get("key")
        with self._errors():
            for file in [options["known_hosts"]] if "known_hosts" in options else KNOWN_HOSTS:
                _trust(self._ssh, Path(file).expanduser())
            self._ssh.connect(
                address.host,
                address.port or 22,
                address.user,
                address.password,
                key_filename=key and str(key),
                look_for_keys=not (key or address.password),
                allow_agent=not (key or address.password),
                timeout=CONNECT_SECONDS,
            )
            self._sftp = self._ssh.open_sftp()
            self._sftp.get_channel().settimeout(PATIENCE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._ssh.close()

    def absolute(self, path: str) -> str:
        """`/~/` stands for the folder that the login starts in."""
        with self._errors():
            return str(self._sftp.normalize(".")) + path[2:] if path.startswith("/~/") else path

    def stat(self, key: str) -> Entry | None:
        with self._errors(), suppress(FileNotFoundError):
            found = self._sftp.stat(f"/{key}")
            return None if stat.S_ISDIR(found.st_mode or 0) else _entry(key, found)
        return None

    def children(self, folder: str) -> tuple[list[Entry], list[str]]:
        files, folders = [], []
        with self._errors(), suppress(FileNotFoundError):
            for found in self._sftp.listdir_attr(f"/{folder}"):
                key, mode = posixpath.join(folder, found.filename), found.st_mode or stat.S_IFREG
                if stat.S_ISDIR(mode):
                    folders.append(key)
                elif stat.S_ISREG(mode):
                    files.append(_entry(key, found))
                elif stat.S_ISLNK(mode) and (target := self.stat(key)):
                    files.append(target)
        return files, folders

    def download(self, entry: Entry, into: BinaryIO) -> None:
        with self._errors():
            self._sftp.getfo(
                f"/{entry.key}",
                into,
                lambda done, size: progress.report(self.label, done, size),
                max_concurrent_prefetch_requests=_REQUESTS_AHEAD,
            )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except SourceError as error:
            message = error.message
        except paramiko.BadHostKeyException as error:
            message = (
                f"the server's key is {error.key.fingerprint}, which is not the one in "
                "known_hosts. Ask its owner before trusting it."
            )
        except PermissionError:
            message = "cannot read it: Permission denied"
        except (paramiko.SSHException, paramiko.SFTPError, OSError, EOFError, ValueError) as error:
            transport = self._ssh.get_transport()
            if transport and transport.is_active() and not transport.is_authenticated():
                message = "the login was refused. Check the user, and the password or key."
            else:
                cause = next(iter(getattr(error, "errors", {}).values()), error)
                message = unreachable(cause, self.label).message
        else:
            return
        self._ssh.close()
        raise SourceError(message, where=self.label)


def _trust(client: Any, known_hosts: Path) -> None:
    """Paramiko's own loader stops at OpenSSH's `@cert-authority` and `@revoked` lines."""
    lines = known_hosts.read_text(errors="replace").splitlines() if known_hosts.is_file() else []
    revoked = {word for line in lines if line.startswith("@revoked") for word in line.split()[3:4]}
    for line in lines:
        with suppress(paramiko.SSHException, paramiko.hostkeys.InvalidHostKey):
            entry = line[:1] not in "#@" and paramiko.hostkeys.HostKeyEntry.from_line(line)
            if entry and entry.key.get_base64() not in revoked:
                for name in entry.hostnames:
                    client.get_host_keys().add(name, entry.key.get_name(), entry.key)


def _entry(key: str, found: Any) -> Entry:
    return Entry(key, found.st_size, found.st_mtime and datetime.fromtimestamp(found.st_mtime, UTC))


def files(address: Address, label: str) -> list[Resource]:
    with Sftp(address, label) as server:
        return find_remote(server, server.absolute(address.path))
