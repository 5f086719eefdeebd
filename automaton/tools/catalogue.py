"""Every built-in tool."""

from automaton.tools import discovery, doors, files, shell, wake, web
from automaton.tools.base import Tool

BUILT_IN = tuple(
    value
    for group in (shell, files, web, wake, doors, discovery)
    for value in vars(group).values()
    if isinstance(value, Tool)
)
