"""The latest runs of each routine."""

from dataclasses import dataclass
from enum import StrEnum

from automaton.store.database import Reader, Row, Transaction

KEPT = 200
REPORTS_KEPT = 7
"""However many quiet runs have followed them."""


class Outcome(StrEnum):
    DONE = "done"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"
    QUEUED = "queued"
    """From here on, they are of a run that wakes the model."""
    REPORTED = "reported"
    QUIET = "quiet"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Run:
    routine_id: int
    slot: float
    time: float
    outcome: Outcome
    detail: str
    times: int
    missed: int
    file: str | None


async def record(
    tx: Transaction,
    routine_id: int,
    slot: float,
    outcome: Outcome,
    detail: str = "",
    *,
    missed: int = 0,
    request_id: int | None = None,
) -> None:
    if request_id is None and await tx.rows(
        "UPDATE runs SET times = times + 1, missed = missed + ?, slot = ?, time = ?"
        " WHERE id = (SELECT max(id) FROM runs WHERE routine_id = ?)"
        " AND outcome = ? AND detail = ? AND request_id IS NULL RETURNING id",
        *(missed, slot, tx.now, routine_id, outcome, detail),
    ):
        return
    await tx.execute(
        "INSERT INTO runs (routine_id, slot, time, outcome, detail, missed, request_id)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(routine_id, slot, tx.now, outcome, detail, missed, request_id),
    )
    await tx.execute(
        "DELETE FROM runs WHERE routine_id = ?1 AND id <="
        " (SELECT id FROM runs WHERE routine_id = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)"
        " AND id NOT IN (SELECT id FROM runs WHERE routine_id = ?1"
        "  AND outcome IN ('reported', 'queued') ORDER BY id DESC LIMIT ?3)",
        *(routine_id, KEPT, REPORTS_KEPT),
    )


async def conclude(
    tx: Transaction, request_id: int, outcome: Outcome, detail: str, file: str | None
) -> None:
    sql = "UPDATE runs SET outcome = ?, detail = ?, file = ? WHERE request_id = ?"
    await tx.execute(sql, outcome, detail, file, request_id)


async def of_request(db: Reader, request_id: int) -> Run | None:
    return next(iter(await _select(db, "request_id = ?", 1, request_id)), None)


async def latest(db: Reader, routine_id: int, count: int) -> list[Run]:
    """Newest first."""
    return await _select(db, "routine_id = ?", count, routine_id)


async def reports(db: Reader, routine_id: int, count: int) -> list[Run]:
    return await _select(db, "routine_id = ? AND outcome = 'reported'", count, routine_id)


async def last_wake(db: Reader, routine_id: int) -> Run | None:
    """The latest that woke the model and has ended."""
    where = "routine_id = ? AND request_id IS NOT NULL AND outcome != 'queued'"
    return next(iter(await _select(db, where, 1, routine_id)), None)


async def _select(db: Reader, where: str, count: int, *parameters: object) -> list[Run]:
    # A request can be dropped before any wake has it, and then nothing concludes its run.
    sql = (
        "SELECT *, outcome = 'queued' AND NOT EXISTS (SELECT 1 FROM wake_queue"
        "  WHERE wake_queue.id = request_id AND state != 'failed') AS was_dropped"
        f" FROM runs WHERE {where} ORDER BY id DESC LIMIT ?"
    )
    return list(map(_run, await db.rows(sql, *parameters, count)))


def _run(row: Row) -> Run:
    outcome = Outcome.CANCELLED if row["was_dropped"] else Outcome(row["outcome"])
    return Run(
        *(row["routine_id"], row["slot"], row["time"], outcome),
        *(row["detail"], row["times"], row["missed"], row["file"]),
    )
