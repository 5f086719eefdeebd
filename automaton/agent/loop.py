"""One wake: think, act and judge, until the model answers or meets a limit.

All of the loop's state is in the transcript, so resuming is running it again.
"""

from dataclasses import dataclass

from automaton.agent import handover
from automaton.agent.brief import announce, write_brief
from automaton.agent.dispatch import Dispatcher
from automaton.agent.ending import Ending
from automaton.agent.progress import Pulse, Watchdog
from automaton.agent.prompts import prompt
from automaton.agent.surroundings import Surroundings
from automaton.agent.transcript import Transcript, Turn
from automaton.clock import readable
from automaton.conversation import Head, Stop
from automaton.effects import Origin
from automaton.inference.model import Model, Request, Role, WindowFull
from automaton.settings_file import LiveSettings
from automaton.store import control, journal, wake_queue
from automaton.store.control import State
from automaton.store.database import Database
from automaton.store.events import Briefed, Prompted, Replied
from automaton.store.wakes import Outcome, Wake
from automaton.treasury import caps
from automaton.treasury.ledger import Spender

_HANDOVER_CHARACTERS = 8_000
_STUCK = {
    Pulse.IDLE: "Three turns in a row changed nothing and learned nothing new.",
    Pulse.LOOPING: "It kept making the same calls with the same results, despite a warning.",
}
_NUDGES = {Stop.CUT_OFF: "cut_off", Stop.MALFORMED: "malformed", Stop.PAUSED: "go_on"}


@dataclass
class Loop:
    db: Database
    settings: LiveSettings
    model: Model
    wake: Wake
    head: Head
    transcript: Transcript
    dispatcher: Dispatcher
    surroundings: Surroundings

    def __post_init__(self) -> None:
        self._watchdog = Watchdog(self.surroundings.changed_since)
        self._for_owner = False

    async def run(self) -> None:
        """Never returns: a wake ends by `Ending`, `OverCap` or `ModelError`."""
        requests = await wake_queue.of_wake(self.db, self.wake.id)
        self._for_owner = any(request.origin is Origin.OWNER for request in requests)
        await (self._resume() if self.transcript.turns else self._brief())
        while True:
            await self._listen()
            self._check_limits()
            began = self.db.now
            if turn := await self._think():
                await self.dispatcher.act(turn)
                await self._judge(turn, began)

    @property
    def _spender(self) -> Spender:
        return Spender(self.wake.id, self_directed=not self._for_owner)

    async def _brief(self, handover_characters: int = _HANDOVER_CHARACTERS) -> None:
        """Start a fresh transcript, with a summary of whatever the job has done so far."""
        job = await journal.of_wakes(self.db, self.wake.first_of_job, self.wake.id)
        requests = await wake_queue.of_wake(self.db, self.wake.id)
        record = handover.for_model(job, handover_characters)
        text = await write_brief(
            self.db, self.settings.current, self.surroundings, self._spender, requests, record
        )
        async with self.db.transaction() as tx:
            await self.transcript.append(tx, Briefed(text))
            await control.set_state(tx, State.RUNNING)
        self._watchdog.forget()

    async def _resume(self) -> None:
        if turn := self.transcript.turn:
            await self.dispatcher.recover(turn)
            await self._judge(turn, self.db.now)
        async with self.db.transaction() as tx:
            await self.transcript.append(tx, Prompted(prompt("resumed", time=readable(tx.now))))
            await control.set_state(tx, State.RUNNING)

    async def _listen(self) -> None:
        """Take in what the owner has said since the last turn."""
        if requests := await wake_queue.waiting(self.db, Origin.OWNER):
            async with self.db.transaction() as tx:
                await wake_queue.claim(tx, requests, self.wake.id)
                for request in requests:
                    await self.transcript.append(tx, Prompted(announce(request)))
            self._for_owner = True
            self._watchdog.forget()

    def _check_limits(self) -> None:
        settings = self.settings.current
        if not (self._for_owner or settings.self_directed):
            raise Ending(Outcome.SLEPT, "Self-directed work was turned off.")
        if self.transcript.turns >= settings.max_turns_per_cycle:
            limit = f"{settings.max_turns_per_cycle} turns (maxTurnsPerCycle)"
            raise Ending(Outcome.AT_LIMIT, f"The wake reached its limit of {limit}.")
        self.db.require_room()

    async def _think(self) -> Turn | None:
        """Take a turn, or else make room for one."""
        settings = self.settings.current
        tier = caps.tier(settings.treasury_policy, await caps.spent_today(self.db))
        role = Role.MAIN if tier is caps.Tier.NORMAL else Role.CHEAP
        messages = tuple(self.transcript.messages)
        request = Request(self.head, messages, settings.max_tokens_per_turn, role, self._spender)
        try:
            reply = await self.model.reply(request)
        except WindowFull:
            if not self.transcript.replies:
                raise
            await self._brief(min(request.size // 8, _HANDOVER_CHARACTERS))
            return None
        async with self.db.transaction() as tx:
            await self.transcript.append(tx, Replied(reply))
            await wake_queue.acknowledge(tx, self.wake.id)
        return self.transcript.turn

    async def _judge(self, turn: Turn, began: float) -> None:
        """End the wake, or tell the model what it needs to know in order to go on."""
        reply = turn.reply
        if reply.stop is Stop.REFUSED:
            raise Ending(Outcome.REFUSED, f"{reply.model} declined to go on. {reply.text}".strip())
        if reply.stop is Stop.COMPLETE and reply.text and not reply.calls:
            raise Ending(Outcome.ANSWERED, self.transcript.answer)
        if nap := next((result for result in turn.results if result.sleep_seconds), None):
            raise Ending(Outcome.SLEPT, reply.text or nap.text, wish=nap.sleep_seconds)
        if reply.stop is Stop.WINDOW_FULL:
            if len(self.transcript.replies) == 1:
                raise Ending(
                    Outcome.STUCK, f"{reply.model} has too small a window for this prompt."
                )
            return await self._brief()
        pulse = await self._watchdog.judge(turn, began)
        if pulse in _STUCK:
            raise Ending(Outcome.STUCK, _STUCK[pulse])
        nudges = [_NUDGES.get(reply.stop, None if reply.calls else "go_on")]
        for name in filter(None, [*nudges, "stale" if pulse is Pulse.STALE else None]):
            await self.transcript.record(Prompted(prompt(name)))
