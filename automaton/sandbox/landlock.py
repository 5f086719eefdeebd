"""Confinement by Landlock, which needs no package and no privilege: only Linux 6.2 or later."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.sandbox import chmod_broker, seccomp
from automaton.sandbox.backend import LAUNCHER, Launch, View

_TRUNCATION_ABI = 3
_SIGNALS_ABI = 6
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock:
    name = "landlock"
    can_guard = False
    """A right that is granted on a folder cannot be taken back inside it."""
    scratch_at: Path | None = None

    def __init__(self, *, trust_signal_scope: bool = True) -> None:
        self._trust_signal_scope = trust_signal_scope

    @contextmanager
    def confine(self, view: View) -> Iterator[Launch]:
        from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

        if (abi := abi_version()) < _TRUNCATION_ABI:
            raise OSError("it needs Linux 6.2 or later, with Landlock enabled")
        scopes_signals = self._trust_signal_scope and abi >= _SIGNALS_ABI
        program = seccomp.program(deny_signals=not scopes_signals, online=view.online)
        read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
        write = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
        writable = [*view.writable, view.scratch]
        with (
            Ruleset(
                handled_net=AccessNet.NONE if view.online else None,
                scoped=Scope.SIGNAL if scopes_signals else Scope.NONE,
            ) as rules,
            chmod_broker.serving(writable) as broker,
        ):
            for path in (*view.readable, Path("/proc")):
                rules.allow_path(
                    path, read_file | AccessFS.READ_DIR if path.is_dir() else read_file
                )
            for path in writable:
                rules.allow_path(path, write)
            for device in filter(Path.exists, map(Path, _DEVICES)):
                rules.allow_path(device, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
            confinement = f"{rules.fileno()}:{broker}:{seccomp.number('seccomp')}:{program.hex()}"
            yield Launch([*LAUNCHER, confinement], [rules.fileno(), broker])
