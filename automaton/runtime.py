"""Wiring the parts together, and running wakes for as long as the owner allows."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from automaton import disk
from automaton.agent.agent import Agent
from automaton.agent.ending import Setback
from automaton.agent.surroundings import Surroundings
from automaton.clock import HOUR
from automaton.errors import StorageError
from automaton.home import Home
from automaton.inference.endpoints import unready
from automaton.inference.model import Model
from automaton.inference.router import Router
from automaton.mind import pace
from automaton.owner import outbox
from automaton.owner.outbox import Mailbox
from automaton.sandbox import vigil
from automaton.sandbox.shell import NoSandbox, Shell, clear_scratch, find_shell
from automaton.sandbox.workspace import Workspace
from automaton.settings_file import LiveSettings
from automaton.store import ballast, control, journal, wake_queue
from automaton.store.control import State
from automaton.store.database import Database
from automaton.store.wakes import Wake
from automaton.tasks import first_of
from automaton.tools.catalogue import BUILT_IN
from automaton.tools.toolbox import Toolbox
from automaton.treasury import ledger
from automaton.wallet import key

log = logging.getLogger(__name__)

_STORAGE_RETRY_SECONDS = 10


class Runtime:
    def __init__(self, home: Home, db: Database, settings: LiveSettings, model: Model) -> None:
        self._home = home
        self._db = db
        self._settings = settings
        self._agent = Agent(db, settings, model)
        self._snapshot = settings.snapshot
        self._shell: Shell | NoSandbox | None = None
        self._reported_problem: str | None = None
        self.setback: Setback | None = None
        """Holds work back until its time, a new message or a change of settings. A restart
        forgets it, which is safe because attempts and spending are counted in the database."""

    async def serve(self) -> None:
        """Work and wait until cancelled. Waiting costs nothing: only a ring or a timer ends it."""
        clock, outage = self._db.clock, _STORAGE_RETRY_SECONDS
        with self._db.doorbell.listening() as bell:
            while True:
                try:
                    await self.catch_up()
                    outage, moment = _STORAGE_RETRY_SECONDS, await self._next_due()
                except StorageError as error:
                    log.error("%s Work has stopped, and is tried again shortly.", error)
                    # Rings are ignored meanwhile: a half-working disk would ring for ever.
                    await clock.sleep(outage)
                    outage = min(2 * outage, HOUR)
                    await self._until_there_is_room()
                else:
                    await first_of(bell.rung(), clock.sleep_until(moment))

    async def catch_up(self) -> None:
        """Do everything that can be done now."""
        while await self.step(background=True):
            pass

    async def step(self, *, background: bool) -> bool:
        """Run one wake, and return whether there was one that could run."""
        await self._notice_settings()
        if (await control.read(self._db)).paused or await self._is_held():
            return False
        self.setback = None
        if why := unready(self._snapshot):
            await journal.note(self._db, why)
            await self._rest(Setback(why))
            return False
        if (wake := await self._agent.next_wake(background=background)) is None:
            return False
        await self._rest(await self._run(wake))
        return True

    async def _run(self, wake: Wake) -> Setback | None:
        self._home.make()
        ballast.take_on(self._home)
        workspace = Workspace(self._home, self._settings)
        if self._shell is None:
            self._shell = await find_shell(self._home, workspace, self._settings)
        shell = self._shell
        if isinstance(shell, Shell):
            shell = replace(shell, workspace=workspace)
        services = {Workspace: workspace, Shell: shell, Mailbox: Mailbox(self._db, wake.id)}
        surroundings = Surroundings(self._home, workspace, shell)
        # A cancelled wake is interrupted once, and then run again only to be closed.
        closing = (await control.read(self._db)).cancels(wake)
        return await first_of(
            self._agent.run(wake, surroundings, Toolbox(BUILT_IN, services)),
            control.until(self._db, lambda now: now.paused or (now.cancels(wake) and not closing)),
        )

    async def _is_held(self) -> bool:
        if self.setback is None or self._db.now >= self.setback.retry_at:
            return False
        return not await wake_queue.has_untried(self._db)

    async def _rest(self, setback: Setback | None) -> None:
        self.setback = setback
        async with self._db.transaction() as tx:
            await control.set_state(tx, State.SLEEPING)
            if setback:
                await wake_queue.explain_wait(tx, setback.why)

    async def _next_due(self) -> float:
        if (await control.read(self._db)).paused:
            return math.inf
        if self.setback:
            return self.setback.retry_at
        return await pace.next_wake(self._db) if self._settings.current.self_directed else math.inf

    async def _until_there_is_room(self) -> None:
        while self._db.shortage:
            await self._db.clock.sleep(_STORAGE_RETRY_SECONDS)

    async def _notice_settings(self) -> None:
        if (snapshot := self._settings.snapshot) is not self._snapshot:
            self._snapshot, self._shell, self.setback = snapshot, None, None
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
    ballast.take_on(home)
    disarmed = await asyncio.to_thread(vigil.end_abandoned, home)
    await key.ensure(db, home)
    async with db.transaction() as tx:
        for path in disarmed:
            await outbox.alert(tx, f"An interrupted command left something for git to run: {path}")
        await control.set_state(tx, State.SLEEPING)
