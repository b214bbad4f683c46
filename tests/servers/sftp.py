"""OpenSSH, serving SFTP to the current user and nothing else."""

import subprocess
from contextlib import contextmanager

from servers.launch import HOST, accepts, as_root, debian, free_port, running, scratch


@contextmanager
def serving():
    """The port, and a folder with the key pairs `host` and `user`."""
    debian("openssh-server")
    as_root("mkdir", "-p", "/run/sshd")
    port = free_port()
    with scratch() as keys:
        for name in ("host", "user"):
            make = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name]
            subprocess.run(make, check=True)
        options = {
            "ListenAddress": f"{HOST}:{port}",
            "PidFile": "none",
            "AuthorizedKeysFile": keys / "user.pub",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "DisableForwarding": "yes",
            "Subsystem": "sftp internal-sftp",
            "ForceCommand": "internal-sftp",
        }
        command = ["/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", keys / "host"]
        with running([*command, *(f"-o{k}={v}" for k, v in options.items())], accepts(port)):
            yield port, keys
