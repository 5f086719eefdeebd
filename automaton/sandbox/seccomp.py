"""A system-call filter for what Landlock leaves open: sockets, and the metadata of other files.

Only the newest kernels let Landlock refuse UDP and Unix sockets, and one connection to the session
bus or to Docker would be a way out. So no socket may be made at all or, for a command that was
granted the network, none but the internet's.
"""

import errno
import platform
import socket
import struct

# Numbers are for (x86_64, aarch64), from the kernel's unistd and audit headers.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "seccomp": (317, 277),
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmat": (30, 196),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
}
_FIRST_UNKNOWN = 452
"""From `fchmodat2` on, calls appear not to exist, and programs fall back to the older ones."""

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_FIELD, _ARCH_FIELD, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _ASK_THE_RUNTIME, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000
_DENY = _ERRNO | errno.EACCES

_VERDICTS = {
    "add_key request_key keyctl shmat msgsnd msgrcv": _DENY,
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr": _ERRNO | errno.ENOTSUP,
    # These succeed and do nothing, because `tar` and `cp -a` give up if they fail.
    "chown fchown lchown fchownat": _ERRNO,
    "chmod fchmod fchmodat": _ASK_THE_RUNTIME,
}
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"


def number(call: str) -> int | None:
    return _NUMBERS[call][_column()]


def program(*, deny_signals: bool, online: bool) -> bytes:
    return _assemble(_VERDICTS | ({_SIGNALS: _ERRNO | errno.EPERM} if deny_signals else {}), online)


def internet_sockets_only() -> bytes:
    return _assemble({}, online=True)


def _assemble(verdicts: dict[str, int], online: bool) -> bytes:
    """Classic BPF. An instruction is: code, how many to skip if true, and if false, operand."""
    absent = (_RETURN, 0, 0, _ERRNO | errno.ENOSYS)
    code = [(_LOAD, 0, 0, _ARCH_FIELD), (_IF_EQUAL, 1, 0, _AUDIT_ARCH[_column()]), absent]
    code += [(_LOAD, 0, 0, _NUMBER_FIELD), (_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN), absent]
    # An io_uring could make sockets without the system call.
    for calls, verdict in (verdicts | {"io_uring_setup": _DENY}).items():
        for found in filter(None, map(number, calls.split())):
            code += [(_IF_EQUAL, 0, 1, found), (_RETURN, 0, 0, verdict)]
    allow = (_RETURN, 0, 0, _ALLOW)
    code += [(_IF_EQUAL, 1, 0, number("socket") or 0), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in (socket.AF_INET, socket.AF_INET6) if online else ():
        code += [(_IF_EQUAL, 0, 1, family), allow]
    code.append((_RETURN, 0, 0, _DENY))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)


def _column() -> int:
    if platform.machine() not in _MACHINES:
        raise OSError(f"it is not supported on {platform.machine()}")
    return _MACHINES.index(platform.machine())
