"""`SOUL.md`: the agent's description of itself."""

import re
from string import Template

from automaton import disk
from automaton.clock import iso
from automaton.config import Settings
from automaton.home import Home
from automaton.mind import front_matter
from automaton.shipped import shipped

_EMPTY_SECTION = re.compile(r"^## .*\s*(?=^## |\Z)", re.M)


def install(home: Home, settings: Settings, address: str, now: float) -> None:
    if not home.soul.exists():
        template = Template(shipped("SOUL.md.template").read_text("utf-8"))
        facts = {"name": settings.name, "purpose": settings.genesis_prompt, "address": address}
        disk.save(home.soul, template.substitute(facts, born_at=iso(now)))


def follow(home: Home, old: Settings, new: Settings) -> None:
    """Carry a new name or root goal into a soul that still has the old one word for word."""
    if (old.name, old.genesis_prompt) != (new.name, new.genesis_prompt) and home.soul.exists():
        text = disk.read_text(home.soul).replace(f"\n# {old.name}\n", f"\n# {new.name}\n", 1)
        purpose = "\n## Core Purpose\n{}\n".format
        disk.save(
            home.soul, text.replace(purpose(old.genesis_prompt), purpose(new.genesis_prompt), 1)
        )


def read(home: Home) -> str:
    """What is worth paying for in every request: no metadata, and no empty sections."""
    _, body = front_matter.split(disk.read_text(home.soul))
    return _EMPTY_SECTION.sub("", body).strip()
