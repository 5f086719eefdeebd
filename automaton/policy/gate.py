"""The one judgement that stands between a validated tool call and its effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from automaton.errors import StorageError
from automaton.policy.action import Action, Allow, Ask, Deny, Facts, Opinion, Rule
from automaton.policy.layers import RULES


@dataclass(frozen=True)
class Verdict:
    rule: str
    ruling: Allow | Ask | Deny


_NOT_ALLOWED = Verdict("authority.default", Deny("No rule allows this. Try another way."))


@dataclass(frozen=True)
class Gate:
    facts: Facts
    rules: Sequence[Rule] = RULES

    async def judge(self, action: Action) -> Verdict:
        """The first denial wins, then the last question. What no rule allows is denied."""
        verdict = _NOT_ALLOWED
        for rule in self.rules:
            match opinion := await self._consult(rule, action):
                case Deny():
                    return Verdict(name_of(rule), opinion)
                case Ask() if action.caller.is_approved:
                    verdict = Verdict(name_of(rule), Allow())
                case Ask():
                    verdict = Verdict(name_of(rule), opinion)
                    action = replace(action, question=opinion.question)
                case Allow() if action.question is None:
                    verdict = Verdict(name_of(rule), opinion)
        return verdict

    async def _consult(self, rule: Rule, action: Action) -> Opinion:
        try:
            return await rule(action, self.facts)
        except StorageError:
            raise
        except Exception as error:
            return Deny(f"This rule could not be checked ({error}). Try another way.")


def name_of(rule: Rule) -> str:
    """Its category, and its own name."""
    return f"{rule.__module__.rpartition('.')[2]}.{rule.__name__}"
