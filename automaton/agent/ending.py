"""Closing a wake: its requests, its letter to the owner and the next wake, in one transaction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from automaton.agent import handover
from automaton.agent.progress import is_advancing, results_in
from automaton.agent.surroundings import Surroundings
from automaton.clock import MINUTE
from automaton.effects import Effect, Origin
from automaton.mind import pace
from automaton.owner import outbox
from automaton.store import control, journal, wake_queue, wakes
from automaton.store.control import State
from automaton.store.database import Database, Transaction
from automaton.store.events import Noted, Replied, WakeEnded, Woke
from automaton.store.journal import Entry
from automaton.store.wake_queue import MAX_ATTEMPTS, Stage, WakeRequest
from automaton.store.wakes import Outcome, Wake
from automaton.text import one_line
from automaton.treasury import ledger
from automaton.treasury.caps import OverCap

MAX_PARTS = 10
"""The most wakes that one job may take. Without it, a free model could go on for ever."""
_RETRY_SECONDS = (MINUTE, 10 * MINUTE)


@dataclass
class Ending(Exception):
    outcome: Outcome
    text: str
    wish: float | None = None
    """Seconds until the agent should next wake of its own accord."""


@dataclass(frozen=True)
class Setback:
    """Work is waiting, and trying again is pointless before `retry_at` unless something changes."""

    why: str
    retry_at: float = math.inf
    is_failure: bool = True


@dataclass(frozen=True)
class Closer:
    db: Database
    wake: Wake
    surroundings: Surroundings

    async def fail(self, why: str) -> Setback:
        """Leave the wake open, to be resumed where it is, until its attempts run out."""
        async with self.db.transaction() as tx:
            attempts = await wake_queue.count_failure(tx, self.wake.id, why)
            await journal.append(tx, Noted(f"Attempt {attempts} failed. {why}"), self.wake.id)
        if attempts < MAX_ATTEMPTS:
            return Setback(why, self.db.now + _RETRY_SECONDS[attempts - 1])
        await self.end(Ending(Outcome.FAILED, f"It failed {attempts} times. {why}"))
        return Setback(why, self.db.now + _RETRY_SECONDS[0])

    async def end_over(self, error: OverCap, *, turns: int) -> Setback | None:
        if error.cap.window is None:
            if not turns:
                return await self.fail(str(error))
            await self.end(Ending(Outcome.AT_LIMIT, str(error)))
            return None
        wish = max(error.room_at - self.db.now, pace.INTERVAL)
        await self.end(Ending(Outcome.OUT_OF_BUDGET, str(error), wish))
        if error.cap.self_only:
            return None
        async with self.db.transaction() as tx:
            await outbox.alert(tx, str(error), topic=error.cap.name)
        return Setback(str(error), error.room_at, is_failure=False)

    async def end(self, ending: Ending) -> None:
        wake = self.wake
        job = await journal.of_wakes(self.db, wake.first_of_job, wake.id)
        requests = await wake_queue.of_wake(self.db, wake.id)
        for_owner = any(request.origin is Origin.OWNER for request in requests)
        if for_owner and await self._should_continue(ending, job):
            ending = replace(ending, outcome=Outcome.CONTINUED)
        goes_on = ending.outcome is Outcome.CONTINUED
        files, advice = (
            ([], "") if goes_on else await self.surroundings.results_of(wake, results_in(job))
        )
        turns = sum(entry.wake_id == wake.id and isinstance(entry.event, Replied) for entry in job)
        async with self.db.transaction() as tx:
            cost = await ledger.spent_in_wakes(tx, wake.id, wake.id)
            summary = _summary(ending, job) + advice
            await wakes.end(tx, wake.id, ending.outcome, summary if turns else "")
            await journal.append(tx, WakeEnded(ending.outcome, turns, cost, ending.text), wake.id)
            await self._set_pace(tx, ending, job, fruitful=bool(files) or goes_on)
            if goes_on:
                await self._open_next_part(tx)
            else:
                await self._report(tx, ending, summary, files, patched=bool(advice))

    async def _should_continue(self, ending: Ending, job: Sequence[Entry]) -> bool:
        if ending.outcome is not Outcome.AT_LIMIT or self.wake.part >= MAX_PARTS:
            return False
        return await is_advancing(job, self.wake.id, self.surroundings.changed_since)

    async def _open_next_part(self, tx: Transaction) -> None:
        following = await wakes.begin(tx, Origin.OWNER, continuing=self.wake)
        await wake_queue.hand_over(tx, self.wake.id, following.id)
        await journal.append(tx, Woke(f"to go on with wake {self.wake.id}"), following.id)

    async def _set_pace(
        self, tx: Transaction, ending: Ending, job: Sequence[Entry], *, fruitful: bool
    ) -> None:
        if self.wake.origin is Origin.SELF and ending.outcome is not Outcome.OUT_OF_BUDGET:
            told = any(result.ok and result.effect is Effect.NOTIFY for result in results_in(job))
            fruitful = (fruitful or told) and ending.outcome is not Outcome.STUCK
            summary = one_line(ending.text, 300)
            await pace.after_own_wake(tx, fruitful=fruitful, wish=ending.wish, summary=summary)
        elif ending.wish and (self.wake.origin is Origin.SELF or ending.outcome is Outcome.SLEPT):
            await pace.wake_in(tx, ending.wish)

    async def _report(
        self, tx: Transaction, ending: Ending, summary: str, files: list[str], *, patched: bool
    ) -> None:
        wake, answered = self.wake, ending.outcome in (Outcome.ANSWERED, Outcome.SLEPT)
        closed = await wake_queue.close(tx, wake.id, Stage.DONE if answered else Stage.FAILED)
        await control.set_state(tx, State.SLEEPING)
        asked = [request for request in closed if request.origin is Origin.OWNER]
        if asked or patched:
            kind = outbox.Kind.ANSWER if answered else outbox.Kind.NO_ANSWER
            text = summary if answered else f"{_no_answer(asked)} {summary}"
            cost = await ledger.spent_in_wakes(tx, wake.first_of_job, wake.id)
            await outbox.post(
                tx, outbox.answer_key(wake.id), kind, text, files=files, micro_usd=cost
            )
        elif ending.outcome is Outcome.FAILED:
            await outbox.alert(tx, f"Its own work could not go on. {ending.text}")


def _summary(ending: Ending, job: Sequence[Entry]) -> str:
    finished = ending.outcome in (Outcome.ANSWERED, Outcome.SLEPT)
    return ending.text if finished else ending.text + handover.for_owner(job)


def _no_answer(asked: Sequence[WakeRequest]) -> str:
    quoted = " and ".join(f'"{one_line(request.text, 200)}"' for request in asked)
    return f"It stopped before finishing {quoted or 'its own work'}."
