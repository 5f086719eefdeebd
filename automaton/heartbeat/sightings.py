"""What each watch last saw."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from automaton.heartbeat import seen
from automaton.heartbeat.routines import Routine
from automaton.heartbeat.target import number_in
from automaton.store.database import Reader, Transaction
from automaton.text import one_line, well_formed
from automaton.web.reading import Item


@dataclass(frozen=True)
class Sight:
    content: str = ""
    """Empty for a feed, whose items are remembered one by one."""
    items: Sequence[Item] = ()
    fingerprint: str = ""
    """Of the bytes. While it stays the same, nothing needs to be parsed."""
    validators: Mapping[str, str] = field(default_factory=dict)
    """The headers that make the next request conditional."""
    changes_in_a_row: int = 0


async def last(db: Reader, routine_id: int) -> Sight | None:
    if (row := await db.row("SELECT * FROM sightings WHERE routine_id = ?", routine_id)) is None:
        return None
    validators = json.loads(row["validators"])
    return Sight(row["content"], (), row["fingerprint"], validators, row["changes_in_a_row"])


async def remember(tx: Transaction, routine_id: int, sight: Sight) -> None:
    await tx.execute(
        "INSERT OR REPLACE INTO sightings VALUES (?, ?, ?, ?, ?)",
        *(routine_id, sight.fingerprint, json.dumps(sight.validators), sight.changes_in_a_row),
        well_formed(sight.content),
    )
    await seen.add(tx, routine_id, (item.key for item in sight.items))


async def value_of(db: Reader, routine: Routine) -> str | None:
    """What a watch with a condition last read."""
    target = routine.plan.target
    if not (target and target.has_condition and (sight := await last(db, routine.id))):
        return None
    return f"{number_in(sight.content):f}" if target.has_threshold else one_line(sight.content)
