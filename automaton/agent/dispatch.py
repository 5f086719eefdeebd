"""The only way in which a tool runs: validate, pass the gate, record the intent, run, record."""

import asyncio
from dataclasses import dataclass, replace
from hashlib import sha256

from automaton.agent.prompts import prompt
from automaton.agent.transcript import Transcript, Turn
from automaton.conversation import Stop, ToolCall
from automaton.effects import Origin
from automaton.errors import AutomatonError, StorageError
from automaton.policy.gate import Action, Gate
from automaton.sandbox.workspace import PathRefused, Workspace
from automaton.store.events import CallBegan, CallEnded
from automaton.text import one_line, shorten, well_formed
from automaton.tools.base import Result, ToolError
from automaton.tools.toolbox import Invocation, Toolbox

MAX_CALLS_PER_TURN = 20
MAX_RESULT_CHARACTERS = 16_000
_SHOWN_OF_A_LONG_RESULT = 8_000


@dataclass(frozen=True)
class Dispatcher:
    toolbox: Toolbox
    gate: Gate
    workspace: Workspace
    transcript: Transcript
    origin: Origin

    async def act(self, turn: Turn) -> None:
        """Give each of a turn's calls its result, in order."""
        for call in turn.open_calls:
            if turn.reply.stop is not Stop.COMPLETE:
                ended = _failed(call, "Not run: the reply that held this call was incomplete.")
            elif len(turn.results) >= MAX_CALLS_PER_TURN:
                ended = _failed(call, f"Not run: a turn has at most {MAX_CALLS_PER_TURN} calls.")
            else:
                ended = await self._dispatch(call)
            await self.transcript.record(ended)

    async def recover(self, turn: Turn) -> None:
        """Close an interrupted turn. Its plan may be stale by now, so nothing new is started."""
        for call in turn.open_calls:
            if call.id not in turn.begun:
                ended = _failed(call, prompt("skipped"))
            elif self._is_repeatable(call):
                ended = await self._dispatch(call)
            else:
                ended = _failed(call, prompt("outcome_unknown"))
            await self.transcript.record(ended)

    def _is_repeatable(self, call: ToolCall) -> bool:
        try:
            return self.toolbox.bind(call.name, call.arguments).tool.repeatable
        except ToolError:
            return False

    async def _dispatch(self, call: ToolCall) -> CallEnded:
        try:
            invocation = self.toolbox.bind(call.name, call.arguments)
        except ToolError as error:
            return _failed(call, str(error))
        tool = invocation.tool
        action = Action(tool.name, tool.effect, tool.paths_in(invocation.arguments), self.origin)
        if denial := await self.gate.judge(action):
            refused = _failed(call, f"Denied: {denial.reason}")
            return replace(refused, tool=tool.name, denied_by=denial.rule)
        await self.transcript.record(CallBegan(call.id, tool.name, invocation.subject))
        result = await _run(invocation)
        text = well_formed(result.text)
        return CallEnded(
            call.id,
            tool.name,
            await self._fit(text),
            result.summary or one_line(text),
            result.ok,
            tool.effect,
            result.changed,
            result.sleep_seconds,
        )

    async def _fit(self, text: str) -> str:
        """Cut a long result, and keep all of it where the model can page through or search it."""
        if len(text) <= MAX_RESULT_CHARACTERS:
            return text
        data = text.encode()
        path = f".output/{sha256(data).hexdigest()[:12]}.txt"
        try:
            await asyncio.to_thread(self.workspace.write, path, data)
            rest = f"[All of it is in {path}, for read_file or grep.]"
        except (OSError, PathRefused) as error:
            rest = f"[The rest could not be kept: {error}]"
        return f"{shorten(text, _SHOWN_OF_A_LONG_RESULT)}\n{rest}"


async def _run(invocation: Invocation) -> Result:
    """A tool's failure is news for the model. Only a failure to record stops the wake."""
    try:
        return await invocation.run()
    except StorageError:
        raise
    except AutomatonError as error:
        return Result(str(error), ok=False)
    except OSError as error:
        return Result(f"{invocation.subject}: {error.strerror or error}.", ok=False)
    except Exception as error:
        return Result(f"{invocation.tool.name} failed: {error!r}", ok=False)


def _failed(call: ToolCall, why: str) -> CallEnded:
    text = shorten(well_formed(why), _SHOWN_OF_A_LONG_RESULT)
    return CallEnded(call.id, call.name, text, one_line(text, 200), ok=False)
