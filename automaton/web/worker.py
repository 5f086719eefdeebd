"""Parsers and scrapers run in a process of their own, which has no secrets and can be killed.

A hostile PDF can then neither stall nor crash the runtime, and their libraries never weigh on it.
"""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from automaton.web.client import WebError


async def call(
    module: str, arguments: Sequence[object], data: bytes = b"", variables: Mapping[str, str] = {}
) -> Any:
    """Run the `work` function of one of this package's modules. Cancelling kills it."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-m", "automaton.web.job", module),
        env=variables,
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
    )
    try:
        output, _ = await process.communicate(json.dumps(arguments).encode() + b"\n" + data)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        raise WebError("It was too large or too malformed to be read.")
    outcome = json.loads(output)
    if "error" in outcome:
        raise WebError(outcome["error"])
    return outcome["value"]
