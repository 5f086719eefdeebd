"""Wiring the parts together, and running wakes for as long as the owner allows."""

import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from automaton import disk
from automaton.agent.agent import Agent
from automaton.agent.ending import Setback
from automaton.agent.surroundings import Surroundings
from automaton.clock import HOUR, MINUTE
from automaton.errors import StorageError
from automaton.home import Home
from automaton.inference.endpoints import unready
from automaton.inference.model import Model
from automaton.inference.router import Router
from automaton.mind import pace
from automaton.owner import outbox
from automaton.owner.outbox import Mailbox
from automaton.policy.rules import standard_gate
from automaton.sandbox.shell import NoSandbox, Shell, clear_scratch, find_shell
from automaton.sandbox.workspace import Workspace
from automaton.settings_file import LiveSettings, Snapshot
from automaton.store import control, journal, wake_queue
from automaton.store.control import State
from automaton.store.database import Database
from automaton.tasks import first_of
from automaton.tools.catalogue import BUILT_IN
from automaton.tools.toolbox import Toolbox
from automaton.treasury import ledger
from automaton.wallet import key

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Hold:
    """A setback, and the things whose change would make it worth trying again at once."""

    setback: Setback
    snapshot: Snapshot
    newest_message: int


class Runtime:
    def __init__(self, home: Home, db: Database, settings: LiveSettings, model: Model) -> None:
        self._home = home
        self._db = db
        self._settings = settings
        self._workspace = Workspace(home, settings)
        self._agent = Agent(db, settings, model, standard_gate(self._workspace))
        self._shell: tuple[Snapshot, Shell | NoSandbox] | None = None
        self._hold: _Hold | None = None
        self._reported_problem: str | None = None

    @property
    def setback(self) -> Setback | None:
        return self._hold.setback if self._hold else None

    async def serve(self) -> None:
        """Work and wait until cancelled. Waiting costs nothing: only a ring or a timer ends it."""
        clock, outage = self._db.clock, MINUTE
        with self._db.doorbell.listening() as bell:
            while True:
                try:
                    await self.catch_up()
                    outage, moment = MINUTE, await self._next_due()
                except StorageError as error:
                    log.error(
                        "%s Work has stopped; trying again in %d min.", error, outage // MINUTE
                    )
                    # Rings are ignored meanwhile: a half-working disk would ring for ever.
                    await clock.sleep(outage)
                    outage = min(2 * outage, HOUR)
                else:
                    await first_of(bell.rung(), clock.sleep_until(moment))

    async def catch_up(self) -> None:
        """Do everything that can be done now."""
        while await self.step(background=True):
            pass

    async def step(self, *, background: bool) -> bool:
        """Run one wake, and return whether there was one that could run."""
        snapshot, newest = self._settings.snapshot, await wake_queue.newest_message_id(self._db)
        await self._report_broken_settings()
        if (await control.read(self._db)).paused or self._is_held(snapshot, newest):
            return False
        self._hold = None
        if why := unready(snapshot):
            await journal.note(self._db, why)
            await self._hold_for(_Hold(Setback(why), snapshot, newest))
            return False
        if (wake := await self._agent.next_wake(background=background)) is None:
            return False
        shell = await self._find_shell(snapshot)
        services = {Workspace: self._workspace, Shell: shell, Mailbox: Mailbox(self._db, wake.id)}
        surroundings = Surroundings(self._home, self._workspace, shell)
        work = self._agent.run(wake, surroundings, Toolbox(BUILT_IN, services))
        if setback := await first_of(work, self._until_paused()):
            await self._hold_for(_Hold(setback, snapshot, newest))
        elif (await control.read(self._db)).paused:
            async with self._db.transaction() as tx:
                await control.set_state(tx, State.SLEEPING)
        return True

    async def _until_paused(self) -> None:
        await control.until(self._db, lambda switches: switches.paused)

    def _is_held(self, snapshot: Snapshot, newest_message: int) -> bool:
        hold = self._hold
        if hold is None or self._db.now >= hold.setback.retry_at:
            return False
        return hold.snapshot is snapshot and hold.newest_message == newest_message

    async def _hold_for(self, hold: _Hold) -> None:
        self._hold = hold
        async with self._db.transaction() as tx:
            await wake_queue.explain_wait(tx, hold.setback.why)
            await control.set_state(tx, State.SLEEPING)

    async def _next_due(self) -> float:
        if (await control.read(self._db)).paused:
            return math.inf
        if self._hold:
            return self._hold.setback.retry_at
        return await pace.next_wake(self._db) if self._settings.current.self_directed else math.inf

    async def _find_shell(self, snapshot: Snapshot) -> Shell | NoSandbox:
        if self._shell is None or self._shell[0] is not snapshot:
            self._home.make()
            self._shell = snapshot, await find_shell(self._home, self._workspace, self._settings)
        return self._shell[1]

    async def _report_broken_settings(self) -> None:
        problem = self._settings.problem
        if problem and problem != self._reported_problem:
            async with self._db.transaction() as tx:
                await outbox.alert(tx, f"{problem} The last valid settings stay in force.")
        self._reported_problem = problem


@asynccontextmanager
async def take_charge(
    home: Home, db: Database, settings: LiveSettings
) -> AsyncIterator[Runtime | None]:
    """Become the home's one runtime, or yield `None` if another process is."""
    with disk.locked(home.lock("runtime"), wait=False) as held:
        if not held:
            yield None
            return
        await _recover(home, db)
        router = Router(db, settings)
        try:
            yield Runtime(home, db, settings, router)
        finally:
            await router.close()
    db.doorbell.ring()


async def _recover(home: Home, db: Database) -> None:
    """An open wake needs nothing here: it is simply the next to run."""
    async with db.transaction() as tx:
        await control.set_state(tx, State.SETUP)
        await ledger.doubt_abandoned(tx)
    home.make()
    clear_scratch(home)
    await key.ensure(db, home)
    async with db.transaction() as tx:
        await control.set_state(tx, State.SLEEPING)
