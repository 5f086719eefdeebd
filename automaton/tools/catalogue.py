"""Every built-in tool."""

from automaton.tools import discovery, files, shell, wake
from automaton.tools.base import Tool

BUILT_IN = tuple(
    value
    for group in (shell, files, wake, discovery)
    for value in vars(group).values()
    if isinstance(value, Tool)
)
