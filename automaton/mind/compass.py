"""`compass.md`: where the owner wants the agent to aim."""

import re
from dataclasses import dataclass

from automaton import disk
from automaton.home import Home
from automaton.mind import front_matter
from automaton.shipped import shipped

_FOCUS = re.compile(r"^[ \t]*focus\s*:\s*(\d{1,9})\s+(active|survey)[^\S\n]+(\S.*)$", re.I | re.M)
_FIRST_STAKE = 8


@dataclass(frozen=True)
class Focus:
    stake: int
    mode: str
    name: str


@dataclass(frozen=True)
class Compass:
    focus: list[Focus]
    """The highest stake first."""
    prose: str


def read(home: Home) -> Compass:
    front, prose = front_matter.split(disk.read_text(home.compass))
    focus = [
        Focus(min(max(int(stake), 1), 10), mode.lower(), name.strip())
        for stake, mode, name in _FOCUS.findall(front)
    ]
    return Compass(sorted(focus, key=lambda one: -one.stake), prose)


def install(home: Home) -> None:
    if not home.compass.exists():
        home.compass.parent.mkdir(parents=True, exist_ok=True)
        disk.save(home.compass, shipped("compass.example.md").read_text("utf-8"))


def add_focus(home: Home, name: str) -> None:
    front, prose = front_matter.split(disk.read_text(home.compass))
    line = f"focus: {_FIRST_STAKE} active {' '.join(name.split())}"
    disk.save(home.compass, f"---\n{front}{line}\n---\n\n{prose}\n")
