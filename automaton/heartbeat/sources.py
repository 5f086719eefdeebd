"""One look at a watch's URL, path or command."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.heartbeat.routines import Plan
from automaton.heartbeat.sightings import Sight
from automaton.heartbeat.target import Target
from automaton.heartbeat.task import Means
from automaton.hosts import Address
from automaton.sandbox import tree
from automaton.sandbox.shell import NoSandbox
from automaton.sandbox.workspace import REPORTS, Workspace
from automaton.text import well_formed

COMMAND_SECONDS = 30
MAX_FILES = 10_000
MAX_BYTES = 1 << 20
NO_MATCH, NO_FILE = "[Nothing matches]", "[There is no such file]"
_NOT_MODIFIED = 304


async def look(means: Means, plan: Plan, last: Sight | None) -> Sight:
    """`last` itself if nothing about it has changed. Raise if the source is down."""
    target = plan.target
    assert target
    if target.url:
        return await _at_url(means, target, last)
    if target.command:
        data = await _output_of(means, target.command)
    else:
        try:
            data = await asyncio.to_thread(
                _at_path, _view_for(means, plan, target.source), target.source, plan.name
            )
        except FileNotFoundError:
            # Until a file has first appeared, its absence is what is being watched.
            if last and last.content != NO_FILE:
                raise AutomatonError(f"{target.path} is gone.") from None
            return Sight(NO_FILE)
    data = await asyncio.to_thread(means.db.redact.in_bytes, data)
    fingerprint = sha256(data).hexdigest()
    if last and last.fingerprint == fingerprint:
        return last
    content = await _part_of(means, target, data, "") or data.decode("utf-8-sig", "replace")
    return Sight(content, fingerprint=fingerprint)


def is_log(target: Target, last: Sight) -> bool:
    """Old lines leave a log as it is rotated or outgrows the limit, and that is no news."""
    if not target.path or target.has_condition:
        return False
    return target.path.endswith(".log") or len(last.content.encode()) > MAX_BYTES * 0.9


async def _at_url(means: Means, target: Target, last: Sight | None) -> Sight:
    address = Address.parse(target.source)
    fetched = await means.browser.fetch(address, headers=last.validators if last else {})
    response = fetched.response
    if response.status == _NOT_MODIFIED and last:
        return last
    if not response.ok:
        raise AutomatonError(f"{address.host} answered {response.status}.")
    sight = Sight(fingerprint=sha256(response.body).hexdigest(), validators=response.validators)
    if last and last.fingerprint == sight.fingerprint:
        is_same = sight.validators == last.validators
        return last if is_same else replace(last, validators=sight.validators)
    if part := await _part_of(means, target, response.body, response.content_type):
        return replace(sight, content=part)
    reading = await means.browser.read(fetched)
    if not reading.text.strip():
        raise AutomatonError(f"{address} has no text. It may need JavaScript.")
    if reading.items is not None:
        return replace(sight, items=reading.items)
    if last and not last.content:
        raise AutomatonError(f"{address} has stopped being a feed.")
    return replace(sight, content=reading.text)


async def _output_of(means: Means, command: str) -> bytes:
    """It has no network, and can change no shared folder."""
    if isinstance(shell := await means.shell(), NoSandbox):
        raise shell
    done = await shell.run_confined(command, COMMAND_SECONDS)
    if done.limit:
        raise AutomatonError(f"Its command was killed at the limit of {done.limit}.")
    # As for grep and test, a silent 1 is an answer.
    if done.status and (done.status > 1 or done.output.strip() not in ("", "0")):
        last_line = done.output.strip().rpartition("\n")[2]
        raise AutomatonError(f"Its command ended with status {done.status}. {last_line}")
    return (
        done.output or ("[Failure, with no output]" if done.status else "[No output]")
    ).encode()[-MAX_BYTES:]


def _view_for(means: Means, plan: Plan, source: str) -> Workspace:
    """What the owner names they mean to show, and if it is a link, what it comes to name beside it.

    The agent's watches see only what the agent can.
    """
    path = Path(source)
    also = [] if plan.author.is_agent else [path.parent if path.is_symlink() else path]
    return Workspace(means.home, means.settings, also)


def _at_path(workspace: Workspace, path: str, name: str) -> bytes:
    reports = workspace.root / REPORTS
    if (real := workspace.locate(path, write=False)).is_dir():
        return _listing(real, {str(reports), str(reports / name)})
    with workspace.open(path) as file:
        size = (facts := os.fstat(file.fileno())).st_size
        if b"\0" in file.read(2048):
            return _described(real.name, facts).encode(errors="replace")
        # A file that has outgrown the limit is taken for a log, which changes at its end.
        file.seek(max(size - MAX_BYTES, 0))
        data = file.read(MAX_BYTES)
    return data if size <= MAX_BYTES else data.partition(b"\n")[2]


def _listing(folder: Path, reports: set[str]) -> bytes:
    """Its own reports are left out, or each would set the watch off again."""
    entries = tree.walk(folder, lambda one: tree.is_by_product(one) or one.path in reports)
    files = list(islice((one for one in entries if not one.is_dir()), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise AutomatonError(f"{folder} holds over {MAX_FILES:,} files. Watch a folder inside it.")
    lines = []
    for file in files:
        with suppress(FileNotFoundError):
            name = file.path.removeprefix(f"{folder}/")
            lines.append(_described(name, file.stat(follow_symlinks=False)))
    return well_formed("\n".join(sorted(lines))).encode()


def _described(name: str, facts: os.stat_result) -> str:
    changed = datetime.fromtimestamp(facts.st_mtime, UTC).isoformat(" ", "milliseconds")
    return f"{name} ({facts.st_size} bytes, {changed})"


async def _part_of(means: Means, target: Target, data: bytes, content_type: str) -> str | None:
    if not (target.select or target.json_path):
        return None
    request = [content_type, target.select, target.json_path]
    part: str = await means.browser.parse("extract", request, data)
    return means.db.redact(part) or NO_MATCH
