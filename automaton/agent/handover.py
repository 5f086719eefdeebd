"""A summary of a job so far, drawn from the journal at no cost."""

from collections.abc import Iterator, Sequence

from automaton.agent.progress import results_in
from automaton.store.events import CallBegan, CallEnded, Replied
from automaton.store.journal import Entry
from automaton.text import hanging, one_line, shorten


def for_model(job: Sequence[Entry], characters: int) -> str:
    """The latest steps that fit, and the last result at some length."""
    lines, room = list(_steps(job)), characters * 3 // 4
    kept: list[str] = []
    while lines and (room := room - len(lines[-1])) > 0:
        kept.insert(0, lines.pop())
    omitted = [f"- ({len(lines)} earlier steps)"] if lines else []
    last = [
        f"The last result:\n  {hanging(shorten(r.text, characters // 4))}"
        for r in results_in(job)[-1:]
    ]
    return "\n".join(omitted + kept + last)


def for_owner(job: Sequence[Entry]) -> str:
    steps = list(_steps(job))[-4:]
    return "\n".join(["\nIts last steps:", *steps]) if steps else ""


def _steps(job: Sequence[Entry]) -> Iterator[str]:
    subject = ""
    for entry in job:
        match entry.event:
            case Replied(reply) if reply.text:
                yield f"- said: {one_line(reply.text, 400)}"
            case CallBegan() as call:
                subject = f" {call.subject}"
            case CallEnded() as call:
                outcome = call.summary if call.ok else f"failed: {call.summary}"
                yield f"- {one_line(call.tool)}{subject} → {outcome}"
                subject = ""
