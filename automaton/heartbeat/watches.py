"""Deciding, with no model, whether what a watch sees is worth waking one for."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial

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


@dataclass(frozen=True)
class News:
    text: str = ""
    haste: int = 1
    """What it adds to the count of changes in a row."""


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
    sight = await sources.look(means, routine.plan, last)
    news = News()
    if last and sight is not last:
        news = await _news(db, routine.id, target, last, sight)
    what = _described(
        target, sight, "Changed" if news.text else "No change" if last else "First look"
    )
    in_a_row = max(last.changes_in_a_row + news.haste, 0) if last and news.text else 0
    sight = replace(sight, changes_in_a_row=in_a_row)
    if sight == last:
        return what
    change = news.text and await _fenced(means, news.text, target)
    async with db.transaction() as tx:
        now = await routines.get(tx, routine.id)
        if now is None or now.plan.target != target:
            return "It was edited during the look."
        await sightings.remember(tx, routine.id, sight)
        if change:
            await summons.for_change(tx, now, change)
        if not target.has_condition:
            await _calm(tx, now, in_a_row)
        if last is None and (warning := _warning_at_first(target, sight)):
            await outbox.alert(tx, f"The {now.plan.label} {warning}")
    return what


async def _news(db: Reader, routine_id: int, target: Target, last: Sight, sight: Sight) -> News:
    if target.has_threshold:
        breach, was, now = target.breach(sight.content), last.content.strip(), sight.content.strip()
        is_crossing = breach not in (None, target.breach(last.content))
        return News(f"It is now {now}, which is {breach}. It was {was}." if is_crossing else "")
    if target.url and not sight.content:
        old = await seen.known(db, routine_id, (item.key for item in sight.items))
        if not (fresh := {item.key: item.text for item in sight.items if item.key not in old}):
            return News()
        text = "\n\n".join([f"{counted(len(fresh), 'new item')}:", *fresh.values()])
        # Looking any less often would let items drop off the feed unseen.
        return News(text, haste=-1 if 2 * len(fresh) > len(sight.items) else 1)
    is_page, is_log = bool(target.url) and not target.has_condition, sources.is_log(target, last)
    compare = partial(changes.difference, is_page=is_page, only_added=is_log)
    return News(await asyncio.to_thread(compare, last.content, sight.content))


def _warning_at_first(target: Target, sight: Sight) -> str | None:
    if target.has_threshold and (breach := target.breach(sight.content)):
        value = number_in(sight.content)
        return f"starts {breach}, at {value:f}. It wakes the agent only at the next crossing."
    if sight.content in (sources.NO_MATCH, sources.NO_FILE):
        return f"finds nothing yet at {target}. Unless that is a mistake, it waits for something."
    return None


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
    if in_a_row == RESTLESS_AT and not routine.slowdown:
        await outbox.alert(
            tx,
            f"The {routine.plan.label} has found a change at {RESTLESS_AT} looks in a row, and "
            "each costs a wake. It now looks half as often every time, down to once a day, until "
            "it finds none; a feed is still read often enough to keep up. On a page or in "
            "JSON, --select, --json-path, --above or --below can pick out what matters.",
            cooldown=7 * DAY,
        )


def _described(target: Target, sight: Sight, what: str) -> str:
    """This raises if a threshold's value is no number, so that none is ever stored."""
    if target.has_threshold:
        return f"{what}: {target.breach(sight.content) or 'within its limits'}."
    return f"{what}."
