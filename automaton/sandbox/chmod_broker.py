"""Changing file modes on a command's behalf, since Landlock would let it `chmod` anything it owns.

The filter holds each such call and hands it here. The target is opened, checked and changed through
one descriptor, so the command cannot swap it in between. See seccomp_unotify(2).
"""

import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from automaton import disk
from automaton.sandbox import seccomp

_NOTICE, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_AT_FDCWD = -100
_PATH_MAX = 4096


@contextmanager
def serving(writable: Sequence[Path]) -> Iterator[int]:
    """Yield the socket on which the launcher is to send its filter's descriptor."""
    ours, theirs = socket.socketpair()
    threading.Thread(target=_serve, args=(ours, writable), daemon=True).start()
    with theirs:
        yield theirs.fileno()


def _serve(channel: socket.socket, writable: Sequence[Path]) -> None:
    """Ends when the last process under the filter does."""
    with channel:
        _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    for listener in descriptors:
        poll = select.poll()
        poll.register(listener, select.POLLIN)
        while poll.poll()[0][1] & select.POLLIN:
            with suppress(OSError):  # The caller has died or been interrupted meanwhile.
                _answer(listener, writable)
        os.close(listener)


def _answer(listener: int, writable: Sequence[Path]) -> None:
    notice = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTICE.size))
    identity, pid, _, call, _, _, *arguments = _NOTICE.unpack(notice)
    try:
        _change(*_request(pid, call, arguments), writable)
        error = 0
    except OSError as failure:
        error = failure.errno or errno.EPERM
    except OverflowError:
        error = errno.EFAULT
    fcntl.ioctl(listener, _SEND, _RESPONSE.pack(identity, 0, -error, 0))


def _request(pid: int, call: int, arguments: list[int]) -> tuple[Path, int]:
    """The target as this process can reach it, and the mode."""
    process = Path(f"/proc/{pid}")
    if call == seccomp.number("chmod"):
        arguments = [_AT_FDCWD, *arguments]
    descriptor = ctypes.c_int(arguments[0]).value
    start = process / ("cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}")
    if call == seccomp.number("fchmod"):
        return start, arguments[1]
    with disk.descriptor(process / "mem", os.O_RDONLY) as memory:
        name = os.fsdecode(os.pread(memory, _PATH_MAX, arguments[1]).partition(b"\0")[0])
    if name.startswith("/proc/self/"):
        return process / name.removeprefix("/proc/self/"), arguments[2]
    return start / name, arguments[2]


def _change(target: Path, mode: int, writable: Sequence[Path]) -> None:
    with disk.descriptor(target, getattr(os, "O_PATH", 0)) as opened:
        held = Path(f"/proc/self/fd/{opened}")
        if not any(map(held.readlink().is_relative_to, writable)):
            raise OSError(errno.EPERM, "outside the sandbox")
        held.chmod(mode & 0o1777)
