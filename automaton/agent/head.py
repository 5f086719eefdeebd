"""The fixed head of the prompt. A time, balance or counter in it would defeat caching."""

from automaton.config import Settings
from automaton.conversation import Head
from automaton.effects import Origin
from automaton.home import Home
from automaton.mind import compass, soul
from automaton.prompts import prompt
from automaton.tools.toolbox import Toolbox


def build_head(laws: str, home: Home, settings: Settings, toolbox: Toolbox, origin: Origin) -> Head:
    if not origin.is_trusted:
        rules = prompt("rules_among_others", name=settings.name)
        return Head(f"{laws.strip()}\n\n{rules}", toolbox.core_specs())
    sections = {
        "Your owner's wallet": settings.creator_address,
        "Your root goal": settings.genesis_prompt,
        "From your owner (compass)": compass.read(home).prose,
        "Your soul": soul.read(home, settings),
    }
    parts = [laws.strip(), prompt("rules", name=settings.name)]
    parts += [f"# {title}\n\n{text}" for title, text in sections.items() if text]
    return Head("\n\n".join(parts), toolbox.core_specs())
