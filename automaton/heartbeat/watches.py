"""Deciding, with no model, whether what a watch sees is worth waking one for."""

import asyncio
from dataclasses import replace

from automaton.clock import DAY
from automaton.config import Settings
from automaton.heartbeat import changes, routines, seen, sightings, sources, summons
from automaton.heartbeat.routines import Routine
from automaton.heartbeat.sightings import Sight
from automaton.heartbeat.target import Target, number_in
from automaton.heartbeat.task import Means
from automaton.owner import outbox
from automaton.policy import fence
from automaton.sandbox.workspace import Workspace
from automaton.store import wake_queue
from automaton.store.database import Reader, Transaction
from automaton.text import counted, well_formed

RESTLESS_AT = 3
"""After this many changes in a row, a watch with no condition looks half as often each time."""
_SHOWN_CHARACTERS = 8_000


def longest_look(settings: Settings) -> float:
    return 3 * max(settings.web.max_seconds, sources.COMMAND_SECONDS)


async def look(means: Means, routine: Routine) -> str:
    """Return a line for its history."""
    db, target = means.db, routine.plan.target
    assert target
    # Its baseline stays as it is, so the next look takes in all that has happened meanwhile.
    if await wake_queue.open_for(db, routine.plan.label):
        return "Not looked at: its last change has yet to be dealt with."
    last = await sightings.last(db, routine.id)
    sight = await sources.look(means, routine.plan, last) or last
    assert sight
    news = await _news(db, routine.id, target, last, sight) if last and sight is not last else ""
    what = _described(target, sight, "Changed" if news else "No change" if last else "First look")
    sight = replace(sight, changes_in_a_row=last.changes_in_a_row + 1 if last and news else 0)
    if sight == last:
        return what
    change = news and await _fenced(means, news, target)
    async with db.transaction() as tx:
        now = await routines.get(tx, routine.id)
        if now is None or now.plan.target != target:
            return "It was edited during the look."
        await sightings.remember(tx, routine.id, sight)
        if change:
            await summons.for_change(tx, now, change)
        if not target.has_condition:
            await _calm(tx, now, sight.changes_in_a_row)
        elif last is None and target.has_threshold and (breach := target.breach(sight.content)):
            text = f"The {now.plan.label} starts {breach}, at {number_in(sight.content):f}."
            await outbox.alert(tx, f"{text} It wakes the agent only at the next crossing.")
    return what


async def _news(db: Reader, routine_id: int, target: Target, last: Sight, sight: Sight) -> str:
    if target.has_threshold:
        breach, was, now = target.breach(sight.content), last.content.strip(), sight.content.strip()
        is_crossing = breach not in (None, target.breach(last.content))
        return f"It is now {now}, which is {breach}. It was {was}." if is_crossing else ""
    if target.url and not sight.content:
        old = await seen.known(db, routine_id, (item.key for item in sight.items))
        fresh = {item.key: item.text for item in sight.items if item.key not in old}
        return (
            "\n\n".join([f"{counted(len(fresh), 'new item')}:", *fresh.values()]) if fresh else ""
        )
    is_page = bool(target.url) and not target.has_condition
    return await asyncio.to_thread(changes.difference, last.content, sight.content, is_page=is_page)


async def _fenced(means: Means, news: str, target: Target) -> str:
    news, rest = well_formed(news), ""
    if len(news) > _SHOWN_CHARACTERS:
        workspace = Workspace(means.home, means.settings)
        path = await asyncio.to_thread(workspace.keep, news.encode(), is_outside=True)
        news, rest = news[:_SHOWN_CHARACTERS], f"\n[There is more. All of it is in {path}.]"
    return fence.screen(news, target.source, is_outside=True)[0] + rest


async def _calm(tx: Transaction, routine: Routine, in_a_row: int) -> None:
    if (routine.plan.rhythm.every or DAY) >= DAY:
        return
    await routines.slow(tx, routine, max(in_a_row - RESTLESS_AT + 1, 0))
    if in_a_row == RESTLESS_AT:
        await outbox.alert(
            tx,
            f"The {routine.plan.label} has found a change at {RESTLESS_AT} looks in a row, and "
            "each costs a wake. It now looks half as often every time, down to once a day, until "
            "it finds none. To pick out what matters, add it again with --replace and --select, "
            "--json-path, --above or --below.",
        )


def _described(target: Target, sight: Sight, what: str) -> str:
    """This raises if a threshold's value is no number, so that none is ever stored."""
    if target.has_threshold:
        return f"{what}: {target.breach(sight.content) or 'within its limits'}."
    return f"{what}."
