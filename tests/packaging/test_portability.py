"""What Windows lacks may be used only behind a test for it. No test here runs on Windows."""

import re

from servers.environments import CHECKOUT

POSIX_ONLY = re.compile(
    r"\b(?:import|from) (?:fcntl|pwd|grp|resource|termios|tty|pty|syslog)\b"
    r"|\bos\.(?:fork|get[eg]?[ug]id|killpg|setsid|f?chown|fchmod|mkfifo|pread|pwrite|statvfs|uname"
    r"|sysconf|sched_\w+|posix_\w+|O_NOFOLLOW|O_DIRECTORY|O_NONBLOCK|O_CLOEXEC)\b"
    r"|\bsignal\.(?:alarm|setitimer|SIG(?:KILL|HUP|PIPE|ALRM|USR\d))\b|\badd_signal_handler\b"
    r"""|\bAF_UNIX\b|\bmadvise\b|["']/(?:tmp|dev|proc)\b"""
)
GUARD = re.compile(r"sys\.platform|os\.name|hasattr\((?:os|signal|mmap)|ImportError")


def test_posix_only_calls_are_guarded():
    texts = {file: file.read_text("utf-8") for file in (CHECKOUT / "src").rglob("*.py")}
    unguarded = {name: POSIX_ONLY.findall(t) for name, t in texts.items() if not GUARD.search(t)}
    assert {name: calls for name, calls in unguarded.items() if calls} == {}
