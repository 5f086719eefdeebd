"""Confinement by macOS's `sandbox-exec`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from automaton.sandbox.backend import LAUNCHER, Launch, View

_PROGRAM = Path("/usr/bin/sandbox-exec")
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/System/Cryptexes")
  (subpath "/private/var/select") (subpath "/private/var/db/timezone"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
_ONLINE = """\
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent"))
"""


class Seatbelt:
    name = "sandbox-exec"
    can_guard = True
    scratch_at: Path | None = None

    @contextmanager
    def confine(self, view: View) -> Iterator[Launch]:
        if not _PROGRAM.exists():
            raise FileNotFoundError("it exists only on macOS")
        yield Launch([*LAUNCHER, "-", str(_PROGRAM), *arguments(view)])


def arguments(view: View) -> list[str]:
    """Paths travel as parameters, so that no name can become a rule. The last match wins."""
    rules = [
        *(("allow file-read*", "subpath", path) for path in view.readable),
        *(("allow file-read* file-write*", "subpath", p) for p in (*view.writable, view.scratch)),
        *(("deny file-write* file-link", "subpath", path) for path in view.guarded),
        # Rules go by path, so renaming a folder above a guarded one would carry it out of reach.
        *(
            ("deny file-write-unlink", "literal", up)
            for path in view.guarded
            for up in path.parents
        ),
    ]
    profile = [f'({rule} ({how} (param "P{n}")))' for n, (rule, how, _) in enumerate(rules)]
    values = [f"-DP{n}={path.resolve()}" for n, (_, _, path) in enumerate(rules)]
    return ["-p", _BASE + _ONLINE * view.online + "\n".join(profile), *values]
