"""Telling work from idling, by what the calls did and not by what they are called."""

import json
import re
from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from automaton.agent.transcript import Turn
from automaton.conversation import Stop, ToolCall
from automaton.effects import Effect
from automaton.store.events import CallEnded, Replied
from automaton.store.journal import Entry

ChangedSince = Callable[[float], Awaitable[bool]]

_WARN_AT = 2
_RECENT_TURNS = 10
_WORD = re.compile(r"\w+")


class Pulse(Enum):
    WORKING = auto()
    STALE = auto()
    IDLE = auto()
    LOOPING = auto()


class Watchdog:
    """Counts stale turns in a row: two earn a warning, and the third ends the wake.

    A turn is stale if it changes nothing and learns nothing new, or if the same calls have already
    had the same results.
    """

    def __init__(self, changed_since: ChangedSince) -> None:
        self._changed_since = changed_since
        self._seen: set[int] = set()
        self._stale = 0
        self._unchecked_since: float | None = None

    def forget(self) -> None:
        """With new instructions or a fresh transcript, looking again is reasonable."""
        self._seen.clear()
        self._stale, self._unchecked_since = 0, None

    async def judge(self, turn: Turn, began: float) -> Pulse:
        pairs = list(zip(turn.reply.calls, turn.results, strict=True))
        repeat = bool(pairs) and not self._is_new(*sorted(_signature(*pair) for pair in pairs))
        news = [self._is_news(*pair) for pair in pairs]
        if turn.reply.stop is Stop.CUT_OFF and turn.reply.text and not pairs:
            news.append(self._is_new("part of an answer", turn.reply.text))
        if not repeat and (any(news) or any(result.changed for result in turn.results)):
            self._stale, self._unchecked_since = 0, None
            return Pulse.WORKING
        self._stale += 1
        if not repeat and any(result.effect is Effect.EXECUTE for result in turn.results):
            self._unchecked_since = self._unchecked_since or began
        if self._stale < _WARN_AT:
            return Pulse.WORKING
        # A silent command may have changed files. Looking is slow, so it waits until it matters.
        since, self._unchecked_since = self._unchecked_since, None
        if since and await self._changed_since(since):
            self._stale = 0
            return Pulse.WORKING
        if self._stale == _WARN_AT:
            return Pulse.STALE
        return Pulse.LOOPING if repeat else Pulse.IDLE

    def _is_news(self, call: ToolCall, result: CallEnded) -> bool:
        if not result.ok:
            # A command that fails in silence, as `grep` does, says something only about itself.
            silent = result.effect is Effect.EXECUTE and "\n" not in result.text
            return self._is_new("error", _signature(call, result) if silent else result.text)
        if result.effect.reads or result.effect is Effect.STATUS:
            return self._is_new("read", _signature(call, result))
        echoed = len(result.text) <= 2 * len(call.arguments) and _words(result.text) <= _words(
            " ".join(map(str, call.input.values()))
        )
        return not echoed and self._is_new("result", result.text)

    def _is_new(self, *parts: str) -> bool:
        known = hash(parts) in self._seen
        self._seen.add(hash(parts))
        return not known


async def is_advancing(job: Sequence[Entry], wake_id: int, changed_since: ChangedSince) -> bool:
    """Whether a wake's last turns changed a file, or read something that its job had not read."""
    turns = [i for i, e in enumerate(job) if e.wake_id == wake_id and isinstance(e.event, Replied)]
    start = turns[-_RECENT_TURNS:][0]
    known = {result.text for result in results_in(job[:start])}
    for result in results_in(job[start:]):
        if result.changed or (result.ok and result.effect.reads and result.text not in known):
            return True
    return await changed_since(job[start].time)


def results_in(entries: Sequence[Entry]) -> list[CallEnded]:
    return [entry.event for entry in entries if isinstance(entry.event, CallEnded)]


def _signature(call: ToolCall, result: CallEnded) -> str:
    text = "" if result.effect is Effect.STATUS else result.text
    return json.dumps([call.name, call.input, text], sort_keys=True)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))
