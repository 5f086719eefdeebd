"""One row for each run of the loop. At most one is open, and it is resumed before any other."""

from dataclasses import dataclass
from enum import StrEnum

from automaton.effects import Origin
from automaton.store.database import Reader, Row, Transaction


class Outcome(StrEnum):
    ANSWERED = "answered"
    SLEPT = "slept"
    CONTINUED = "continued"
    AT_LIMIT = "at_limit"
    OUT_OF_BUDGET = "out_of_budget"
    STUCK = "stuck"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(frozen=True)
class Wake:
    id: int
    origin: Origin
    part: int
    job_began: float

    @property
    def first_of_job(self) -> int:
        """The parts of a job have consecutive ids, since each opens as the last one closes."""
        return self.id - self.part + 1


async def begin(tx: Transaction, origin: Origin, continuing: Wake | None = None) -> Wake:
    part, job_began = (continuing.part + 1, continuing.job_began) if continuing else (1, tx.now)
    (row,) = await tx.rows(
        "INSERT INTO wakes (origin, part, job_began, began) VALUES (?, ?, ?, ?) RETURNING *",
        origin,
        part,
        job_began,
        tx.now,
    )
    return _wake(row)


async def end(tx: Transaction, wake_id: int, outcome: Outcome, summary: str) -> None:
    sql = "UPDATE wakes SET ended = ?, outcome = ?, summary = ? WHERE id = ?"
    await tx.execute(sql, tx.now, outcome, summary, wake_id)


async def unfinished(db: Reader) -> Wake | None:
    row = await db.row("SELECT * FROM wakes WHERE id = (SELECT max(id) FROM wakes)")
    return _wake(row) if row and row["ended"] is None else None


async def recent_summaries(db: Reader, origin: Origin, count: int) -> list[tuple[float, str]]:
    """When and how the latest wakes of one origin ended, oldest first."""
    rows = await db.rows(
        "SELECT ended, summary FROM wakes WHERE origin = ? AND summary != ''"
        " ORDER BY id DESC LIMIT ?",
        origin,
        count,
    )
    return [(row["ended"], row["summary"]) for row in reversed(rows)]


def _wake(row: Row) -> Wake:
    return Wake(row["id"], Origin(row["origin"]), row["part"], row["job_began"])
