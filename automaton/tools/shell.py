"""Running commands."""

from pydantic import PositiveFloat

from automaton.effects import Effect, Risk
from automaton.sandbox.shell import Shell
from automaton.text import one_line
from automaton.tools.base import Result, tool


@tool(effect=Effect.EXECUTE, risk=Risk.CAUTION, core=True)
async def exec_(shell: Shell, /, command: str, timeout_seconds: PositiveFloat = 120) -> Result:
    """Run a bash command in a sandbox with no network. Each call starts afresh in the workspace:
    background processes and files in $TMPDIR end with it."""
    done = await shell.run(command, timeout_seconds)
    output = done.output.rstrip()
    if done.limit:
        verdict = f"[Killed at the limit of {done.limit}]"
    elif done.status:
        verdict = f"[Exit status {done.status}]"
    else:
        verdict = "" if output else "[Exit status 0, no output]"
    summary = one_line(f"{verdict} {output[-2000:].rpartition(chr(10))[2]}")
    return Result(f"{output}\n{verdict}".strip("\n"), summary, ok=done.status == 0)
