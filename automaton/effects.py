"""The words in which tools describe themselves and policy judges them."""

from enum import StrEnum
from typing import NewType

WorkspacePath = NewType("WorkspacePath", str)
"""A tool argument that names a file. The gate checks it before the tool runs."""


class Origin(StrEnum):
    """Who started a wake, from the most authority to the least."""

    OWNER = "owner"
    SELF = "self"
    PEER = "peer"
    EXTERNAL = "external"


class Effect(StrEnum):
    """What a tool does to the world."""

    NONE = "none"
    NOTIFY = "notify"
    READ = "read"
    WRITE = "write"
    EXECUTE = "execute"


class Risk(StrEnum):
    SAFE = "safe"
    CAUTION = "caution"
