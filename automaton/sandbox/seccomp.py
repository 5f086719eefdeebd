"""A system-call filter for what Landlock leaves open.

Only the newest kernels let Landlock refuse UDP and Unix sockets, and one connection to the session
bus or to Docker would be a way out. So no socket may be made at all.
"""

import errno
import platform
import struct

# Numbers are for (x86_64, aarch64), from the kernel's unistd and audit headers.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)
_ALWAYS = {
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "shmat": (30, 196),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
}
_SIGNALS = {
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_send_signal": (424, 424),
}
_FIRST_X32_CALL = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_FIELD, _ARCH_FIELD = 0, 4
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EACCES


def program(*, deny_signals: bool) -> bytes:
    """Classic BPF. An instruction is: code, how many to skip if true, and if false, operand."""
    if platform.machine() not in _MACHINES:
        raise OSError(f"it is not supported on {platform.machine()}")
    column = _MACHINES.index(platform.machine())
    refuse = (_RETURN, 0, 0, _REFUSE)
    code = [(_LOAD, 0, 0, _ARCH_FIELD), (_IF_EQUAL, 1, 0, _AUDIT_ARCH[column]), refuse]
    code += [(_LOAD, 0, 0, _NUMBER_FIELD), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for numbers in (_ALWAYS | _SIGNALS if deny_signals else _ALWAYS).values():
        code += [(_IF_EQUAL, 0, 1, numbers[column]), refuse]
    code.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)
