"""The fixed head of the prompt. A time, balance or counter in it would defeat caching."""

from automaton.agent.prompts import prompt
from automaton.config import Settings
from automaton.conversation import Head
from automaton.home import Home
from automaton.mind import compass, soul
from automaton.policy import constitution
from automaton.tools.toolbox import Toolbox


def build_head(home: Home, settings: Settings, toolbox: Toolbox) -> Head:
    sections = {
        "Your owner's wallet": settings.creator_address,
        "Your root goal": settings.genesis_prompt,
        "From your owner (compass)": compass.read(home).prose,
        "Your soul": soul.read(home, settings),
    }
    parts = [constitution.read(home).strip(), prompt("rules", name=settings.name)]
    parts += [f"# {title}\n\n{text}" for title, text in sections.items() if text]
    return Head("\n\n".join(parts), toolbox.core_specs())
