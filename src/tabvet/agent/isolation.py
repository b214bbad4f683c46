"""What a worker gives up, for good, before it loads Polars or sees a call.

Each step is tried, and the receipt names those that took. Python's audit hook works everywhere,
but sees only Python. The others are the operating system's, and hold for native code too.
"""

import ctypes
import os
import site
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tabvet.agent.scopes import Grant, holds

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_NO_NEW_PRIVILEGES = 38
# Landlock's system calls and rights, from linux/landlock.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_FOLDER = 1 << 1, 1 << 2, 1 << 3
_FILE_RIGHTS_BY_VERSION = {1: 13, 2: 14}  # and 15 from version 3 on
_TCP_VERSION, _TCP_RIGHTS = 4, 0b11

_SYSTEM = ["/usr", "/lib", "/lib64", "/etc", "/proc/self", "/proc/meminfo", "/proc/cpuinfo"]
_SYSTEM += ["/proc/stat", "/sys", "/dev/urandom", "/run/systemd/resolve"]
_FOR_PYTHON = ("/usr/share/zoneinfo", "/etc/localtime", "/sys/fs/cgroup", "/proc/self")
_LOGINS = ("~/.aws", "~/.config/gcloud", "~/.ssh", "~/.pgpass", "/etc")
_LOGIN_VARIABLES = (
    "SSL_CERT_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
)
_SOCKET_EVENTS = ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo")
_PROGRAM_EVENTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")


def isolate(grant: Grant, own: Sequence[str], scratch: str, memory_mb: int) -> dict[str, Any]:
    """`own` are the contract and the state folder, which tools read whatever the scope."""
    libraries = [sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()]
    libraries.append(str(Path(__file__).parents[1]))
    named = filter(None, map(os.environ.get, _LOGIN_VARIABLES))
    logins = [os.path.expanduser(each) for each in (*_LOGINS, *named) if grant.network]
    trusted = [os.path.realpath(each) for each in (*libraries, *own, *logins, *_FOR_PYTHON)]
    network, files = [], []
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        if not grant.network and any(
            libc.unshare(flags) == 0 for flags in (_NEW_NETWORK, _NEW_USER | _NEW_NETWORK)
        ):
            network.append("namespace")
        readable = [*_SYSTEM, *trusted, *(p for p in grant.places if "://" not in p)]
        if version := _landlock(libc, readable, scratch, grant.network):
            files.append("landlock")
            network += ["landlock"] if version >= _TCP_VERSION and not grant.network else []
    elif sys.platform == "darwin" and not grant.network:
        named, complaint = ctypes.c_uint64(1), ctypes.byref(ctypes.c_char_p())
        if ctypes.CDLL(None).sandbox_init(b"no-network", named, complaint) == 0:
            network.append("seatbelt")
    limited = _limit_memory(memory_mb)
    _audit(grant, trusted, os.path.realpath(scratch))
    return {
        "process": True,
        "network": "on" if grant.network else "off",
        "network_blocked_by": [] if grant.network else [*network, "audit_hook"],
        "files_limited_by": [*files, "audit_hook"],
        "memory_mb": memory_mb if limited else None,
    }


def _limit_memory(megabytes: int) -> bool:
    if sys.platform != "linux":  # elsewhere the limit does not count mapped memory
        return False
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
        return True
    return False


def _landlock(libc: ctypes.CDLL, readable: Sequence[str], scratch: str, network: bool) -> int:
    """The kernel's version of Landlock, or 0 if it is not in force."""

    def call(*arguments: int | bytes | None) -> int:
        words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
        return int(libc.syscall(*words))

    if (version := call(_CREATE_RULESET, None, 0, 1)) < 1:
        return 0
    everything = (1 << _FILE_RIGHTS_BY_VERSION.get(version, 15)) - 1
    tcp = _TCP_RIGHTS if version >= _TCP_VERSION and not network else 0
    if (ruleset := call(_CREATE_RULESET, struct.pack("QQ", everything, tcp), 16, 0)) < 0:
        return 0
    rights = {path: _READ_FILE | _READ_FOLDER * os.path.isdir(path) for path in readable}
    for path, allowed in (
        rights | {scratch: everything, os.devnull: _READ_FILE | _WRITE_FILE}
    ).items():
        with suppress(OSError):
            place = os.open(path, os.O_PATH)
            call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, place), 0)
            os.close(place)
    libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    restricted = call(_RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return version if restricted else 0


def _audit(grant: Grant, trusted: Sequence[str], scratch: str) -> None:
    def within(path: str, roots: Sequence[str]) -> bool:
        return any(holds(root, path) for root in roots)

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            is_readable = not writes and (within(path, trusted) or grant.allows(path))
            if not is_readable and not within(path, [scratch, os.devnull]):
                # As the system would say it, so that libraries cope as they do with that.
                raise PermissionError(13, "outside the scope of the call")
        elif event in _PROGRAM_EVENTS or (event in _SOCKET_EVENTS and not grant.network):
            raise PermissionError(13, "not allowed in a worker")

    sys.addaudithook(watch)
