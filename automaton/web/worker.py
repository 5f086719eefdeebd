"""Parsers and scrapers run in a process of their own, which holds no secrets and can be killed.

A hostile PDF can then neither stall nor crash the runtime, and their libraries never weigh on it.
"""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from automaton.web.client import WebError

_IDLE_SECONDS = 30
_LONGEST_ANSWER = 1 << 27


class Worker:
    """It starts on first use, and stays only while pages follow one another."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._retirement: asyncio.TimerHandle | None = None
        self.turn = asyncio.Lock()
        """Held around a call, so that the wait for it need not count against a time limit."""

    async def call(self, module: str, arguments: Sequence[object], data: bytes = b"") -> Any:
        """Run the `work` function of one of this package's modules. Cancelling kills it."""
        try:
            outcome = await self._exchange([module, arguments, len(data)], data)
        except BaseException:
            await self.close()
            raise
        self._retirement = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._dismiss)
        if "error" in outcome:
            raise WebError(outcome["error"])
        return outcome["value"]

    async def close(self) -> None:
        if process := self._dismiss():
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _exchange(self, request: object, data: bytes) -> Any:
        if self._retirement:
            self._retirement.cancel()
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-m", "automaton.web.job"),
                env={},
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=_LONGEST_ANSWER,
            )
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        try:
            requests.write(json.dumps(request).encode() + b"\n" + data)
            await requests.drain()
            return json.loads(await answers.readline())
        except (OSError, ValueError):
            raise WebError("It was too large or too malformed to be read.") from None

    def _dismiss(self) -> Process | None:
        """It exits when its input closes, as that also does if the runtime dies."""
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
        return process
