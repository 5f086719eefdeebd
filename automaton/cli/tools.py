"""`automaton tools`."""

import asyncio

import typer

from automaton.cli.console import AsJson, print_json, say, table
from automaton.home import Home
from automaton.sandbox.shell import Shell, find_shell
from automaton.sandbox.workspace import Workspace
from automaton.settings_file import LiveSettings
from automaton.text import one_line
from automaton.tools.catalogue import BUILT_IN
from automaton.tools.toolbox import Toolbox

app = typer.Typer()


@app.command()
def tools(as_json: AsJson = False) -> None:
    """List what the model can call, and say why any of it is off."""
    home = Home.from_environment()
    home.make()
    settings = LiveSettings(home)
    shell = asyncio.run(find_shell(home, Workspace(home, settings), settings))
    toolbox = Toolbox(BUILT_IN, {Shell: shell})
    reasons = {tool: toolbox.why_disabled(tool) for tool in BUILT_IN}
    if as_json:
        return print_json(
            [
                {
                    "name": t.name,
                    "group": t.group,
                    "risk": t.risk,
                    "enabled": not why,
                    "whyOff": why,
                }
                for t, why in reasons.items()
            ]
        )
    table(
        (tool.name, tool.group, tool.risk, "off" if why else "on", one_line(tool.description, 60))
        for tool, why in reasons.items()
    )
    say(f"\nSandbox: {shell.backend.name}" if isinstance(shell, Shell) else f"\n{shell}")
