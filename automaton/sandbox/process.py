"""Running one confined command, within limits on time, memory and output."""

import asyncio
import shutil
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.sandbox import system
from automaton.sandbox.backend import Launch
from automaton.tasks import first_of

MAX_OUTPUT_MB = 8
MAX_PROCESSES = 512
_MB = 1 << 20
_KEPT_FREE_MB = 1024
_CENSUS_SECONDS = 0.5
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Completed:
    output: str
    status: int | None
    limit: str | None
    """The limit that stopped it, if one did."""


async def run(
    launch: Launch,
    command: str,
    *,
    cwd: Path,
    environment: Mapping[str, str],
    seconds: float,
    memory_mb: int,
) -> Completed:
    limits = f'ulimit -c 0; ulimit -d {memory_mb * 1024} 2>/dev/null; exec "$@" </dev/null'
    process = await asyncio.create_subprocess_exec(
        *launch.argv,
        *("/bin/sh", "-c", limits, "sh", system.find("bash") or "/bin/sh", "-c", command),
        cwd=cwd,
        env=environment,
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        pass_fds=launch.descriptors,
        start_new_session=True,
    )
    output = bytearray()
    try:
        limit = await first_of(
            _collect(process, output),
            asyncio.sleep(seconds, f"{seconds:g} seconds"),
            _census(process.pid, memory_mb, cwd),
        )
    finally:
        await _stop(process, launch)
    return Completed(output.decode(errors="replace"), None if limit else process.returncode, limit)


async def _collect(process: Process, output: bytearray) -> str | None:
    assert process.stdout
    while chunk := await process.stdout.read(1 << 16):
        output += chunk
        if len(output) > MAX_OUTPUT_MB * _MB:
            return f"{MAX_OUTPUT_MB} MB of output"
    await process.wait()
    return None


async def _census(pid: int, memory_mb: int, folder: Path) -> str:
    """`ulimit` bounds each process. This bounds them together."""
    kept_free = min(_KEPT_FREE_MB * _MB, shutil.disk_usage(folder).free // 2)
    while True:
        await asyncio.sleep(_CENSUS_SECONDS)
        if shutil.disk_usage(folder).free < kept_free:
            return "the disk's free space"
        sizes = await asyncio.to_thread(_resident_sizes, pid)
        if len(sizes) > MAX_PROCESSES:
            return f"{MAX_PROCESSES} processes"
        if sum(sizes) > memory_mb * _MB:
            return f"{memory_mb} MB of memory"


def _resident_sizes(pid: int) -> list[int]:
    import psutil

    sizes = []
    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                sizes.append(child.memory_info().rss)
    return sizes


async def _stop(process: Process, launch: Launch) -> None:
    if launch.stopped_by_kill and process.returncode is None:
        with suppress(ProcessLookupError):
            process.kill()
    # This closes its input, and returns when the last process that holds its output is gone.
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(b""), _GRACE_SECONDS)
