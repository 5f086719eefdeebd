"""Showing what is in the outbox."""

from collections.abc import Sequence

from automaton.cli.console import say
from automaton.clock import iso, readable
from automaton.money import about_usd
from automaton.owner.outbox import Letter

_FILES_SHOWN = 20


def show(letter: Letter, *, err: bool = False) -> None:
    say(letter.text, err=err)
    if letter.files or letter.micro_usd is not None:
        say(err=err)
    for path in letter.files[:_FILES_SHOWN]:
        say(f"File: {path}", colour="cyan", err=err)
    if len(letter.files) > _FILES_SHOWN:
        say("… and more files.", colour="cyan", err=err)
    if letter.micro_usd is not None:
        say(f"Cost: {about_usd(letter.micro_usd)}", colour="cyan", err=err)


def show_all(letters: Sequence[Letter]) -> None:
    for letter in letters:
        say(f"{readable(letter.time)}, {letter.kind.replace('_', ' ')}", dim=True)
        show(letter)
        say()


def as_json(letter: Letter) -> dict[str, object]:
    return {
        "time": iso(letter.time),
        "kind": letter.kind,
        "text": letter.text,
        "files": letter.files,
        "microUsd": letter.micro_usd,
    }
