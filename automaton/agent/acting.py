"""Giving each of a turn's calls its result, in order."""

from dataclasses import dataclass

from automaton.agent.dispatch import Dispatcher
from automaton.agent.refusals import failed
from automaton.agent.transcript import Transcript, Turn
from automaton.conversation import Stop
from automaton.effects import Origin
from automaton.policy.action import Caller
from automaton.prompts import prompt

MAX_CALLS_PER_TURN = 20


@dataclass(frozen=True)
class Actor:
    dispatcher: Dispatcher
    transcript: Transcript
    origin: Origin

    async def act(self, turn: Turn) -> None:
        for call in turn.open_calls:
            if turn.reply.stop is not Stop.COMPLETE:
                ended = failed(call, "Not run: the reply that held this call was incomplete.")
            elif len(turn.results) >= MAX_CALLS_PER_TURN:
                ended = failed(call, f"Not run: a turn has at most {MAX_CALLS_PER_TURN} calls.")
            else:
                caller, said = self._caller(turn), turn.reply.text
                ended = await self.dispatcher.call(call, caller, self.transcript.append, said)
            await self.transcript.record(ended)

    async def recover(self, turn: Turn) -> None:
        """Close an interrupted turn. Its plan may be stale by now, so nothing new is started."""
        for call in turn.open_calls:
            if call.id in turn.begun:
                ended = await self.dispatcher.again(
                    call, self._caller(turn), self.transcript.append
                )
            else:
                ended = failed(call, prompt("skipped"))
            await self.transcript.record(ended)

    def _caller(self, turn: Turn) -> Caller:
        earlier = [result.effect for result in turn.results]
        return Caller(self.origin, self.transcript.wake_id, self.transcript.has_outside, earlier)
