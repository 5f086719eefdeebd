"""Telling every process of a home that the database has changed, so that none of them polls.

Each listener owns a named pipe. A ring carries no message and no authority: listeners learn what
happened by reading the database.
"""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from automaton import disk


class Bell:
    def __init__(self, pipe: int) -> None:
        self._pipe = pipe

    async def rung(self) -> None:
        """Return once there has been a ring since the last return."""
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._pipe, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._pipe)
        os.read(self._pipe, 1 << 16)


class Doorbell:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def ring(self) -> None:
        for name in os.listdir(self._folder):
            if name.endswith(".bell"):
                _poke(self._folder / name)

    async def until(self, condition: Callable[[], Awaitable[bool]], rest: float = 0) -> None:
        """Test a condition now and after each ring, with `rest` seconds or more between tests."""
        with self.listening() as bell:
            while not await condition():
                await asyncio.sleep(rest)
                await bell.rung()

    @contextmanager
    def listening(self) -> Iterator[Bell]:
        """Listen first and read the database second, and no change can slip between the two."""
        draft = self._folder / os.urandom(8).hex()
        path = draft.with_suffix(".bell")
        os.mkfifo(draft, disk.PRIVATE)
        with disk.descriptor(draft, os.O_RDWR | os.O_NONBLOCK) as pipe:
            # Named only once it is open: a bell with no reader is taken for a dead process's.
            draft.rename(path)
            try:
                yield Bell(pipe)
            finally:
                path.unlink(missing_ok=True)


def _poke(path: Path) -> None:
    try:
        with disk.descriptor(path, os.O_WRONLY | os.O_NONBLOCK) as pipe:
            os.write(pipe, b".")
    except OSError as error:
        # Any other error means that the listener has just left, or has rings enough unread.
        if error.errno == errno.ENXIO:
            with suppress(OSError):
                path.unlink()
