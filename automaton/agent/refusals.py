"""A call that does not run: recording why, asking the owner, and telling the model."""

from dataclasses import replace

from automaton.agent.prompts import prompt
from automaton.conversation import ToolCall
from automaton.owner import decisions
from automaton.owner.decisions import Plea
from automaton.policy.action import Ask, Caller, Deny
from automaton.policy.gate import Verdict
from automaton.store import journal
from automaton.store.database import Database, Transaction
from automaton.store.events import CallEnded, Refused
from automaton.text import one_line, shorten, well_formed
from automaton.tools.toolbox import Invocation

_LONGEST_REASON = 8_000


async def refuse(
    db: Database,
    call: ToolCall,
    caller: Caller,
    verdict: Verdict,
    invocation: Invocation | None = None,
    said: str = "",
) -> CallEnded:
    """There is no invocation if the call was not even valid."""
    tool, subject = (invocation.tool.name, invocation.subject) if invocation else (call.name, "")
    asked = None
    async with db.transaction() as tx:
        match verdict.ruling:
            case Ask() as ask if invocation:
                asked, text = await _ask(tx, ask, invocation, caller, said)
                reason = f"It waits for {asked}."
            case Deny(reason):
                text = f"Denied: {reason}" if invocation else reason
        reason = one_line(well_formed(reason), 400)
        refusal = Refused(one_line(well_formed(tool)), subject, verdict.rule, reason, asked)
        await journal.append(tx, refusal, caller.wake_id)
    return replace(failed(call, text), tool=tool, summary=reason, denied_by=verdict.rule)


def failed(call: ToolCall, why: str) -> CallEnded:
    text = shorten(well_formed(why), _LONGEST_REASON)
    return CallEnded(call.id, call.name, text, one_line(text, 200), ok=False)


async def _ask(
    tx: Transaction, ask: Ask, invocation: Invocation, caller: Caller, said: str
) -> tuple[str, str]:
    """Return the decision's id, and what the model is told."""
    known = await decisions.open_on(tx, ask.question.topic)
    tool, plea = invocation.tool.name, invocation.plea
    decision = await decisions.raise_(tx, ask.question, tool, invocation.given, caller.wake_id)
    if known is None:
        plea = plea if plea.reasoning else Plea(one_line(said, 600))
        await decisions.announce(tx, decision, plea)
    await decisions.plead(tx, decision.number, plea)
    is_this_call = decision.question.summary == ask.question.summary
    text = prompt("asked" if is_this_call else "asked_before", id=decision.id)
    hint = "" if plea.reasoning or known else prompt("plead")
    return decision.id, " ".join(filter(None, [text, ask.instead, hint]))
