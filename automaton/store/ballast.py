"""A little disk space that is kept back, so that the owner can pause and stop on a full disk."""

import os
from contextlib import suppress

from automaton.home import Home

_BYTES = 128 << 10


def take_on(home: Home) -> None:
    path = home.run / "ballast"
    if not path.exists() or path.stat().st_size < _BYTES:
        with suppress(OSError):
            path.write_bytes(os.urandom(_BYTES))


def jettison(home: Home) -> None:
    (home.run / "ballast").unlink(missing_ok=True)
