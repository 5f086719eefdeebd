"""Reaching the tools that are not described in every request."""

import json
from typing import Any

from automaton.effects import Effect
from automaton.tools.base import tool
from automaton.tools.toolbox import Toolbox


@tool(effect=Effect.NONE, repeatable=True, core=True)
async def find_tools(toolbox: Toolbox, /, need: str) -> str:
    """Search for further tools by what you need done. Returns their schemas, for use_tool."""
    specs = [found.spec for found in toolbox.search(need)]
    lines = [f"{spec.name}: {spec.description} {json.dumps(spec.schema)}" for spec in specs]
    groups = sorted({known.group for known in toolbox.tools.values()})
    return "\n".join(lines) or f"No tool matches. The groups of tools are: {', '.join(groups)}."


@tool(effect=Effect.NONE, core=True, forwards=True)
async def use_tool(name: str, arguments: dict[str, Any] = {}) -> str:  # noqa: B006
    """Call a tool that find_tools returned."""
    raise AssertionError("the toolbox binds the named tool instead")
