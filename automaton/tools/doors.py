"""What only the owner can allow. Each tool here runs after a yes, with the arguments shown."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from automaton import settings_file
from automaton.clock import DAY, HOUR
from automaton.effects import Effect, Rate, Risk
from automaton.home import Home
from automaton.mind import soul
from automaton.owner import answers, decisions, grants
from automaton.owner.decisions import Plea, Question, Status, Type
from automaton.owner.grants import SHELL_NETWORK, Kind, Topic
from automaton.policy import constitution
from automaton.store.database import Database
from automaton.text import quoted
from automaton.tools.base import Confidence, ToolError, Words, tool


def _capability(name: str) -> str:
    name = re.sub(r"[\s-]+", "_", name.strip().lower())
    if not re.fullmatch(r"\w{1,40}", name, re.ASCII):
        raise ValueError("should be a short name, such as shell_network")
    if name != SHELL_NETWORK.subject and re.search("network|internet", name):
        raise ValueError("for the network, the name is shell_network")
    return name


Capability = Annotated[str, AfterValidator(_capability)]
Goal = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2_000)]
Passage = Annotated[str, Field(max_length=2_000)]


async def _ask_for_capability(db: Database, /, name: str) -> Question:
    topic = Topic(Kind.CAPABILITY, name)
    if topic != SHELL_NETWORK:
        summary = (
            f"Agree that it needs {quoted(name)}. automaton has no such capability to turn on, "
            "so a yes only tells the agent so: arranging it is up to you."
        )
        return Question(Type.CAPABILITY_REQUEST, topic, summary)
    summary = (
        "Give the shell the network (shell_network), for an hour unless you say otherwise. This "
        "lifts the web rules for the shell: its commands can reach any address, this machine and "
        "your own network included, and send there anything that they can read."
    )
    return Question(Type.CAPABILITY_REQUEST, topic, summary, HOUR)


@tool(effect=Effect.ONE_WAY, risk=Risk.DANGEROUS, repeatable=True, door=_ask_for_capability)
async def request_capability(db: Database, /, name: Capability) -> str:
    """Ask your owner for permission or access that you lack. The name shell_network gives the
    shell the internet for an hour, to install packages or clone a repository."""
    if name != SHELL_NETWORK.subject:
        return f"Your owner agrees that you need {name}. Nothing was turned on: that is up to them."
    if (until := await grants.allowed_until(db, SHELL_NETWORK)) is None:
        raise ToolError("The shell's network was granted, but that has already ended.")
    return grants.network_notice(until)


async def _ask_for_goal(home: Home, /, new_prompt: str) -> Question:
    summary = f"Replace its root goal with {quoted(new_prompt)}."
    return Question(Type.GOAL_CHANGE, decisions.exactly(summary), summary)


@tool(effect=Effect.ONE_WAY, risk=Risk.DANGEROUS, door=_ask_for_goal, rate=Rate(3, DAY))
async def update_genesis_prompt(home: Home, /, new_prompt: Goal) -> str:
    """Propose a new root goal, or purpose, to your owner."""
    before = settings_file.load(home)
    with settings_file.editing(home) as document:
        document["genesisPrompt"] = new_prompt
    soul.follow(home, before, settings_file.load(home))
    return f"The root goal is changed. It was: {before.genesis_prompt}"


async def _ask_for_amendment(db: Database, home: Home, /, old: str, new: str) -> Question:
    _amended(await constitution.accepted(db), old, new)
    change = f"replace {quoted(old)} with {quoted(new)}" if old else f"add {quoted(new)}"
    summary = f"Amend its constitution: {change}."
    return Question(Type.ONE_WAY_DOOR, decisions.exactly(summary), summary)


@tool(effect=Effect.ONE_WAY, risk=Risk.DANGEROUS, door=_ask_for_amendment, rate=Rate(3, DAY))
async def propose_constitution(db: Database, home: Home, /, new: Passage, old: Passage = "") -> str:
    """Propose to your owner a change to your constitution, or laws: `new` in place of the passage
    `old`, or else at the end."""
    async with db.transaction() as tx:
        text = _amended(await constitution.accepted(tx), old, new)
        await constitution.accept(tx, text)
        constitution.write(home, text)
    return "The constitution is amended."


@tool(effect=Effect.WRITE, repeatable=True, rate=Rate(20, HOUR))
async def explain_decision(
    db: Database,
    /,
    decision_id: str,
    reason: Words,
    counterarguments: Words = "",
    confidence: Confidence = None,
) -> str:
    """Put your reasoning on a pending decision, for your owner to read before they approve it."""
    async with db.transaction() as tx:
        decision = await decisions.get(tx, answers.number_in(decision_id))
        if decision is None or decision.status is not Status.PENDING:
            raise ToolError(f"{decision_id} is not waiting for an answer.")
        await decisions.plead(tx, decision.number, Plea(reason, counterarguments, confidence))
    return "Added."


def _amended(text: str, old: str, new: str) -> str:
    if old and text.count(old) != 1:
        raise ToolError("`old` must be in the constitution exactly once. Copy the passage exactly.")
    # The file is read back with its line endings unified, and must then have the same hash.
    new = re.sub(r"\r\n?", "\n", new)
    amended = text.replace(old, new) if old else f"{text.rstrip()}\n{new}\n"
    if amended.strip() in ("", text.strip()):
        raise ToolError("That would leave the constitution as it is, or empty.")
    return amended
