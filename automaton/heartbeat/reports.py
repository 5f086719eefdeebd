"""What becomes of a routine's wake: a letter, a file, and a line in its history."""

from dataclasses import dataclass

from automaton.clock import local
from automaton.heartbeat import routines, runs, seen
from automaton.heartbeat.routines import Kind
from automaton.heartbeat.runs import Outcome
from automaton.sandbox.workspace import REPORTS, PathRefused, Workspace
from automaton.store.database import Transaction
from automaton.store.wake_queue import WakeRequest
from automaton.text import shorten, well_formed

_KEPT_IN_HISTORY = 4_000


@dataclass(frozen=True)
class Report:
    request: WakeRequest
    outcome: Outcome
    text: str
    file: str | None = None

    @property
    def letter(self) -> str:
        title = self.request.routine[0].upper() + self.request.routine[1:]
        if self.outcome is Outcome.REPORTED:
            return f"{title}:\n{self.text}"
        unhandled = f"\nWhat it had seen:\n{self.request.enclosure}" if self.is_of_a_watch else ""
        return f"{title} did not finish. {self.text}{unhandled}"

    @property
    def is_of_a_watch(self) -> bool:
        return self.request.routine.startswith(Kind.WATCH)


def keep(workspace: Workspace, request: WakeRequest, text: str) -> str | None:
    """Write it down, under a name that is the same if this has to be done again."""
    name = request.routine.partition(" ")[2]
    path = f"{REPORTS}/{name}/{local(request.time):%Y-%m-%d}-{request.id}.md"
    try:
        workspace.write(path, f"{well_formed(text)}\n".encode())
    except (OSError, PathRefused):
        return None  # The letter holds all of it.
    return str(workspace.root / path)


async def conclude(tx: Transaction, report: Report) -> bool:
    """Record it, and return whether the owner should get a letter.

    A schedule that keeps failing says so once. A watch's letter holds a change, so it always goes.
    """
    run = await runs.of_request(tx, report.request.id)
    failed = report.outcome is Outcome.FAILED
    is_news = failed or report.outcome is Outcome.REPORTED
    if run is None or (routine := await routines.get(tx, run.routine_id)) is None:
        return is_news
    before, text = await runs.last_wake(tx, routine.id), shorten(report.text, _KEPT_IN_HISTORY)
    await runs.conclude(tx, report.request.id, report.outcome, text, report.file)
    if report.outcome is Outcome.REPORTED:
        await seen.add_links(tx, routine.id, report.text)
    if routine.plan.kind is Kind.SCHEDULE and not routine.plan.author.is_for_owner:
        is_fresh = report.outcome is Outcome.REPORTED and not (before and before.detail == text)
        await routines.slow(tx, routine, 0 if is_fresh else routine.slowdown + 1)
    fails_again = failed and before is not None and before.outcome is Outcome.FAILED
    return is_news and (report.is_of_a_watch or not fails_again)
