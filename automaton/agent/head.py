"""The fixed head of the prompt. A time, balance or counter in it would defeat caching."""

from automaton.agent.prompts import prompt
from automaton.config import Settings
from automaton.conversation import Head
from automaton.home import Home
from automaton.mind import compass, soul
from automaton.policy import constitution
from automaton.tools.toolbox import Toolbox


def build_head(home: Home, settings: Settings, toolbox: Toolbox) -> Head:
    prose, own_words = compass.read(home).prose, soul.read(home)
    goal = settings.genesis_prompt
    purpose = "It is the Core Purpose in your soul." if f"Purpose\n{goal}\n" in own_words else goal
    owner = f"\n\nYour owner's wallet is {settings.creator_address}."
    sections = [
        constitution.read(home),
        prompt("rules", name=settings.name) + (owner if settings.creator_address else ""),
        f"# Your root goal\n\n{purpose}",
        prose and f"# From your owner (compass)\n\n{prose}",
        own_words and f"# Your soul\n\n{own_words.removeprefix(f'# {settings.name}').strip()}",
    ]
    return Head(
        "\n\n".join(section.strip() for section in sections if section), toolbox.core_specs()
    )
