"""Runs one command and outlives it just long enough to kill whatever it started.

    python -I -S launcher.py RULESET_FD:BROKER_FD:SECCOMP_NUMBER:FILTER_HEX|- PROGRAM [ARGUMENT...]

The command is killed when standard input closes, which it also does if the runtime dies.
This starts once for every command, so it imports only what is cheap.
"""

import _socket
import _thread
import ctypes
import os
import sys

_SIGKILL, _SIGPIPE, _SIGXFSZ = 9, 13, 25
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_SECCOMP_SET_MODE_FILTER, _SECCOMP_NEW_LISTENER = 1, 8
_CAPABILITY_VERSION_3 = 0x20080522
_LANDLOCK_RESTRICT_SELF = 446

libc = ctypes.CDLL(None, use_errno=True)


class FilterProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("code", ctypes.c_char_p))


def call(function: str, *arguments: object) -> int:
    wide = (ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments)
    result: int = getattr(libc, function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}({arguments[0]}) failed")
    return result


def restrict(ruleset: int, broker: int, seccomp: int, code: bytes) -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # With its capabilities, root could read other processes' environments despite Landlock.
    call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
    call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    program = ctypes.byref(FilterProgram(len(code) // 8, code))
    listener = call("syscall", seccomp, _SECCOMP_SET_MODE_FILTER, _SECCOMP_NEW_LISTENER, program)
    channel = _socket.socket(fileno=broker)
    channel.sendmsg(
        [b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(ctypes.c_int(listener)))]
    )
    channel.close()
    os.close(listener)


def become(command: list[str], confinement: str) -> None:
    try:
        os.setsid()
        if confinement != "-":
            ruleset, broker, seccomp, code = confinement.split(":")
            restrict(int(ruleset), int(broker), int(seccomp), bytes.fromhex(code))
        # Python ignores these two, and the command would inherit that.
        for number in (_SIGPIPE, _SIGXFSZ):
            libc.signal(number, None)
        os.execv(command[0], command)
    except OSError as error:
        print(f"The sandbox did not start: {error}", flush=True)
    finally:
        os._exit(126)


def kill(pid: int) -> None:
    for target in (-pid, pid):
        libc.kill(target, _SIGKILL)


def kill_orphans() -> None:
    """As their reaper, this process adopts every descendant whose parent dies."""
    while True:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            children = [int(pid) for pid in listing.read().split()]
        if not children:
            return
        for pid in children:
            kill(pid)
        for pid in children:
            os.waitpid(pid, 0)


def main(confinement: str, *command: str) -> int:
    if sys.platform == "linux":
        call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if (child := os.fork()) == 0:
        become(list(command), confinement)

    def kill_when_abandoned() -> None:
        os.read(0, 1)
        kill(child)

    _thread.start_new_thread(kill_when_abandoned, ())
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    kill(child)
    if sys.platform == "linux":
        kill_orphans()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
