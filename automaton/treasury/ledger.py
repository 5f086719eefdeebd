"""The record of money. An entry is reserved, and then settled, released or left unknown."""

from dataclasses import dataclass
from enum import StrEnum

from automaton.clock import HOUR
from automaton.money import MicroUsd
from automaton.store.database import Reader, Transaction


class Kind(StrEnum):
    INFERENCE = "inference"
    X402 = "x402"
    TRANSFER = "transfer"


class State(StrEnum):
    RESERVED = "reserved"
    SETTLED = "settled"
    RELEASED = "released"
    UNKNOWN = "unknown"
    """It may have been charged, so all of it goes on counting against the caps."""


@dataclass(frozen=True)
class Spender:
    wake_id: int
    self_directed: bool


@dataclass(frozen=True)
class Reservation:
    id: int
    micro_usd: MicroUsd


@dataclass(frozen=True)
class Entry:
    time: float
    kind: Kind
    state: State
    micro_usd: MicroUsd
    counterparty: str
    tx_hash: str | None
    wake_id: int | None


async def reserve(
    tx: Transaction, kind: Kind, amount: MicroUsd, counterparty: str, spender: Spender
) -> Reservation:
    """The caller checks the caps in this same transaction."""
    entry_id = await tx.value(
        "INSERT INTO ledger (time, kind, state, micro_usd, counterparty, wake_id, self_directed)"
        " VALUES (?, ?, 'reserved', ?, ?, ?, ?) RETURNING id",
        tx.now,
        kind,
        amount,
        counterparty,
        spender.wake_id,
        spender.self_directed,
    )
    return Reservation(entry_id, amount)


async def conclude(
    tx: Transaction, reservation: Reservation, state: State, cost: MicroUsd | None = None
) -> None:
    await tx.execute(
        "UPDATE ledger SET state = ?, micro_usd = coalesce(?, micro_usd) WHERE id = ?",
        state,
        cost,
        reservation.id,
    )


async def doubt_abandoned(tx: Transaction) -> None:
    """At start-up: a model call that was under way when the process died may have been billed."""
    await tx.execute(
        "UPDATE ledger INDEXED BY ledger_reserved SET state = 'unknown'"
        " WHERE state = 'reserved' AND kind = ?",
        Kind.INFERENCE,
    )


async def spent_since(db: Reader, kind: Kind, start: float, *, self_only: bool = False) -> MicroUsd:
    """Whole hours come from their totals, and the broken hour at the start from its entries."""
    hour = int(start // HOUR) + 1
    total: MicroUsd = await db.value(
        "SELECT (SELECT coalesce(sum(counted), 0) FROM ledger_hours"
        "        WHERE kind = ? AND hour >= ? AND (self_directed OR NOT ?))"
        "     + (SELECT coalesce(sum(counted), 0) FROM ledger"
        "        WHERE kind = ? AND time > ? AND time < ? AND (self_directed OR NOT ?))",
        *(kind, hour, self_only),
        *(kind, start, hour * HOUR, self_only),
    )
    return total


async def spent_by_hour(
    db: Reader, kind: Kind, start: float, *, self_only: bool
) -> list[tuple[float, MicroUsd]]:
    """When each hour since `start` ended, and what it cost. Newest first."""
    rows = await db.rows(
        "SELECT hour, sum(counted) FROM ledger_hours"
        " WHERE kind = ? AND hour >= ? AND (self_directed OR NOT ?)"
        " GROUP BY hour ORDER BY hour DESC",
        kind,
        int(start // HOUR),
        self_only,
    )
    return [((hour + 1) * HOUR, amount) for hour, amount in rows]


async def spent_by_counterparty(
    db: Reader, kind: Kind, start: float
) -> list[tuple[str, MicroUsd, int]]:
    """Each with its total and its number of entries."""
    rows = await db.rows(
        "SELECT counterparty, sum(counted), count(*) FROM ledger"
        " WHERE kind = ? AND time > ? AND counted GROUP BY counterparty ORDER BY 2 DESC",
        *(kind, start),
    )
    return [(name, amount, count) for name, amount, count in rows]


async def spent_in_wakes(db: Reader, first: int, last: int) -> MicroUsd:
    sql = "SELECT sum(counted) FROM ledger WHERE wake_id BETWEEN ? AND ?"
    return await db.value(sql, first, last) or 0


async def entries(db: Reader, limit: int | None = None) -> list[Entry]:
    """The latest entries, oldest first."""
    rows = await db.rows(
        "SELECT time, kind, state, micro_usd, counterparty, tx_hash, wake_id FROM ledger"
        " ORDER BY id DESC LIMIT coalesce(?, -1)",
        limit,
    )
    return [Entry(time, Kind(kind), State(state), *rest) for time, kind, state, *rest in rows[::-1]]
