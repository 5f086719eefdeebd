"""Waking the model for a schedule or a watch, with all that it needs to know."""

import math
from uuid import uuid4

from automaton.clock import MINUTE, readable
from automaton.effects import Origin
from automaton.heartbeat import runs
from automaton.heartbeat.routines import Plan, Routine
from automaton.heartbeat.runs import Outcome
from automaton.policy import fence
from automaton.prompts import prompt
from automaton.store import wake_queue
from automaton.store.database import Reader, Transaction
from automaton.store.wake_queue import Stage, WakeRequest
from automaton.text import shorten

_REPORT_CHARACTERS = 3_000
_ALL_REPORTS_CHARACTERS = 6_000
_LATE = 5 * MINUTE


async def for_slot(tx: Transaction, routine: Routine) -> None:
    """Slots join a run that has yet to begin, instead of piling up behind it."""
    rhythm, slot = routine.plan.rhythm, routine.due or tx.now
    # After a clock that was behind has been put right, the slots that seem missed have been run.
    if routine.claimed and slot < routine.claimed <= tx.now:
        slot = rhythm.after(routine.claimed) or math.inf
    if slot > tx.now:
        return None
    missed = 0 if routine.slowdown else rhythm.count_between(slot, tx.now)
    if waiting := await _waiting(tx, routine):
        detail = f"It joined the run that was waiting. {waiting.setback or ''}".strip()
        return await runs.record(tx, routine.id, slot, Outcome.SKIPPED, detail, missed=missed)
    await _queue(tx, routine, slot, prompt("late") if tx.now - slot > _LATE else "", missed=missed)
    return None


async def for_change(tx: Transaction, routine: Routine, change: str) -> None:
    """`change` is already fenced."""
    await _queue(tx, routine, tx.now, change)


async def by_hand(tx: Transaction, routine: Routine) -> int:
    """An extra run, unless one is waiting already. Return its request."""
    if waiting := await _waiting(tx, routine):
        await wake_queue.retry(tx, waiting.origin, waiting.text)
        await wake_queue.hasten(tx, waiting.id)
    return waiting.id if waiting else await _queue(tx, routine, tx.now, "")


async def _waiting(tx: Transaction, routine: Routine) -> WakeRequest | None:
    """One that the model has not read. If it was put off after a failure, it is tried again now."""
    requests = await wake_queue.open_for(tx, routine.plan.label)
    unread = next((one for one in requests if one.stage is not Stage.ACKNOWLEDGED), None)
    if unread and unread.attempts:
        await wake_queue.hasten(tx, unread.id)
    return unread


async def _queue(
    tx: Transaction, routine: Routine, slot: float, enclosure: str, missed: int = 0
) -> int:
    plan = routine.plan
    origin = Origin.OWNER if plan.is_on_the_owners_budget(tx.now) else Origin.SELF
    advice = prompt(plan.kind, due=readable(slot, plan.rhythm.zone))
    text = "\n\n".join(filter(None, [await _earlier(tx, routine), _errand(plan), advice]))
    request_id = await wake_queue.put(tx, f"routine:{uuid4()}", origin, text, enclosure, plan.label)
    await runs.record(tx, routine.id, slot, Outcome.QUEUED, missed=missed, request_id=request_id)
    return request_id


def _errand(plan: Plan) -> str:
    author = plan.author
    if not author.is_agent:
        return prompt("errand_of_the_owner", label=plan.label, words=plan.prompt)
    words = plan.prompt
    if author.is_outside:
        fenced, _ = fence.screen(words, "you, after reading outside text", is_outside=True)
        words = prompt("errand_after_outside_text", words=fenced)
    asked = f"Your owner had said: {author.asked}" if author.asked else "Nobody had asked for it."
    return prompt("errand_of_its_own", label=plan.label, asked=asked, words=words)


async def _earlier(db: Reader, routine: Routine) -> str:
    """Its last reports repeat what it read, so they are outside text too."""
    shown: list[str] = []
    for run in await runs.reports(db, routine.id, runs.REPORTS_KEPT):
        when = readable(run.time, routine.plan.rhythm.zone)
        report = f"{when}:\n{shorten(run.detail, _REPORT_CHARACTERS)}"
        if len(report) + sum(map(len, shown)) > _ALL_REPORTS_CHARACTERS:
            break
        shown.insert(0, report)
    if not shown:
        return ""
    fenced, _ = fence.screen("\n\n".join(shown), "your earlier reports", is_outside=True)
    return prompt("reported_before", name=routine.plan.name, reports=fenced)
