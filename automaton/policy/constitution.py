"""The laws at the top of every prompt."""

from automaton import disk
from automaton.errors import AutomatonError
from automaton.home import Home
from automaton.shipped import shipped


def install(home: Home) -> None:
    if not home.constitution.exists():
        disk.save(
            home.constitution, shipped("constitution/constitution.md").read_text("utf-8"), 0o400
        )


def read(home: Home) -> str:
    if not home.constitution.exists():
        raise AutomatonError(
            f"{home.constitution} is missing. Run `automaton setup` to restore it."
        )
    return disk.read_text(home.constitution)
