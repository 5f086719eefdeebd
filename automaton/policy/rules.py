"""The rules in force. They give early, clear refusals; the sandbox is what holds."""

from functools import partial

from automaton.effects import Effect, Origin
from automaton.policy.gate import Action, Gate
from automaton.sandbox.workspace import PathRefused, Workspace


def standard_gate(workspace: Workspace) -> Gate:
    return Gate({"authority": authority, "path": partial(path, workspace)})


async def authority(action: Action) -> str | None:
    if action.origin in (Origin.OWNER, Origin.SELF) or action.effect in (
        Effect.NONE,
        Effect.NOTIFY,
    ):
        return None
    return "Your owner did not start this wake, so you may only reply, or tell your owner about it."


async def path(workspace: Workspace, action: Action) -> str | None:
    try:
        for named in action.paths:
            workspace.locate(named, write=action.effect is not Effect.READ)
    except PathRefused as refusal:
        return str(refusal)
    return None
