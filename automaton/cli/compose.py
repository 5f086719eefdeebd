"""From what the owner typed, and the files that they named, to the text of a message."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from automaton import disk
from automaton.cli.console import say
from automaton.errors import AutomatonError
from automaton.home import Home
from automaton.store.wake_queue import MAX_CHARACTERS
from automaton.text import well_formed

MAX_FILE_MB = 200

_FILE_NAME = re.compile(r"[\w~./-]{1,200}\.\w{1,8}")


def text_of(words: Sequence[str], *, stdin: bool = True) -> str:
    piped = stdin and list(words) == ["-"]
    text = well_formed(sys.stdin.read(MAX_CHARACTERS + 1) if piped else " ".join(words))
    if len(text) > MAX_CHARACTERS:
        raise AutomatonError(
            f"A message holds {MAX_CHARACTERS:,} characters. Send more with --file."
        )
    if not text.strip():
        raise typer.BadParameter("The message is empty.")
    return text.strip()


def with_files(home: Home, text: str, files: Sequence[Path]) -> str:
    """Copy the files into the workspace, and add their names there to the message."""
    if not files:
        _point_out_unsent_files(home, text)
        return text
    names = [_attach(home, file) for file in files]
    return well_formed(f"{text}\n\nAttached, in your workspace: {', '.join(names)}")


def _attach(home: Home, file: Path) -> str:
    real = file.resolve()
    if real.is_relative_to(home.workspace):
        return str(real.relative_to(home.workspace))
    if real.is_relative_to(home.root):
        raise AutomatonError(f"{file} is one of the agent's private files, and cannot be sent.")
    if real.is_file() and real.stat().st_size > MAX_FILE_MB << 20:
        raise AutomatonError(f"{file} is over {MAX_FILE_MB} MB. Use `automaton folders add`.")
    data, target, number = file.read_bytes(), home.workspace / file.name, 1
    while os.path.lexists(target):
        if _holds(target, data):
            return target.name
        number += 1
        target = home.workspace / f"{file.stem}-{number}{file.suffix}"
    home.make()
    with disk.descriptor(home.workspace, os.O_RDONLY) as workspace:
        disk.replace_in(workspace, target.name, data, mode=None)
    return target.name


def _holds(path: Path, data: bytes) -> bool:
    is_plain = path.is_file() and not path.is_symlink()
    return is_plain and path.stat().st_size == len(data) and path.read_bytes() == data


def _point_out_unsent_files(home: Home, text: str) -> None:
    """A file is never sent merely for being mentioned, since it would go to the model's vendor."""
    for name in dict.fromkeys(_FILE_NAME.findall(text[:2000])):
        if os.path.isfile(name) and not (home.workspace / name).exists():
            say(f"{name} was not sent. To send it, add: --file {name}", dim=True, err=True)
