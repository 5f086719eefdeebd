"""Confinement by Landlock, which needs no package and no privilege: only Linux 6.2 or later."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.sandbox import seccomp
from automaton.sandbox.backend import LAUNCHER, Launch, View

_TRUNCATION_ABI = 3
_SIGNALS_ABI = 6
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock:
    name = "landlock"
    can_guard = False
    """A right that is granted on a folder cannot be taken back inside it."""
    scratch_at: Path | None = None

    @contextmanager
    def confine(self, view: View) -> Iterator[Launch]:
        from landlockpy import AccessFS, Ruleset, Scope, abi_version

        if (abi := abi_version()) < _TRUNCATION_ABI:
            raise OSError("it needs Linux 6.2 or later, with Landlock enabled")
        read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
        read = read_file | AccessFS.READ_DIR
        write = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
            for path in (*view.readable, Path("/proc")):
                rules.allow_path(path, read if path.is_dir() else read_file)
            for path in (*view.writable, view.scratch):
                rules.allow_path(path, write)
            for device in filter(Path.exists, map(Path, _DEVICES)):
                rules.allow_path(device, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
            program = seccomp.program(deny_signals=abi < _SIGNALS_ABI)
            yield Launch([*LAUNCHER, f"{rules.fileno()}:{program.hex()}"], [rules.fileno()])
