"""The one judgement that stands between a validated tool call and its effect."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from automaton.effects import Effect, Origin


@dataclass(frozen=True)
class Action:
    """A validated call, and on whose authority it is made."""

    tool: str
    effect: Effect
    paths: tuple[str, ...]
    origin: Origin


@dataclass(frozen=True)
class Denial:
    rule: str
    reason: str
    """For the model: why not, and what it can do instead."""


Rule = Callable[[Action], Awaitable[str | None]]
"""Returns its reason to deny an action, if it has one."""


@dataclass(frozen=True)
class Gate:
    rules: Mapping[str, Rule]

    async def judge(self, action: Action) -> Denial | None:
        """The first denial wins. A rule that breaks denies."""
        for name, rule in self.rules.items():
            try:
                reason = await rule(action)
            except Exception as error:
                reason = f"This rule could not be checked ({error}). Try another way."
            if reason:
                return Denial(name, reason)
        return None
