"""Showing what is in the outbox."""

from collections.abc import Sequence
from dataclasses import replace

from automaton.cli.console import say
from automaton.clock import iso, readable
from automaton.money import about_usd
from automaton.owner.outbox import Kind, Letter
from automaton.text import hanging

_FILES_SHOWN = 20


def show(letter: Letter, *, err: bool = False) -> None:
    say(letter.text, colour="yellow" if letter.kind is Kind.DECISION else None, err=err)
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
        # Indented, so that no line of the agent's can pass for the heading of another letter.
        show(replace(letter, text="  " + hanging(letter.text)))
        say()


def as_json(letter: Letter) -> dict[str, object]:
    return {
        "time": iso(letter.time),
        "kind": letter.kind,
        "text": letter.text,
        "files": letter.files,
        "microUsd": letter.micro_usd,
    }
