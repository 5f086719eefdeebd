"""What passes between the runtime and a model, in no vendor's format."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pydantic_core import from_json


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Thought:
    """A model's reasoning, in its vendor's format. It is replayed exactly or left out whole."""

    opaque: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, so that it can be told what was wrong with it."""

    @property
    def input(self) -> dict[str, Any]:
        """The arguments for replay. Servers refuse a history in which they are not an object."""
        try:
            value = from_json(self.arguments, allow_inf_nan=False)
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}


Block = Text | Thought | ToolCall


class Stop(StrEnum):
    """Why a model stopped. Only a complete reply may be acted on."""

    COMPLETE = "complete"
    CUT_OFF = "cut_off"
    PAUSED = "paused"
    MALFORMED = "malformed"
    REFUSED = "refused"
    WINDOW_FULL = "window_full"


@dataclass(frozen=True)
class Usage:
    """Tokens. `input` includes the cached ones."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Reply:
    blocks: tuple[Block, ...]
    stop: Stop
    model: str
    context: str
    """Names the model and the head that produced it: its thoughts are valid only with both."""
    usage: Usage | None
    micro_usd: int | None = None
    """The cost: first the vendor's figure, if it gives one, and after metering the ledger's."""

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks if isinstance(block, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.blocks if isinstance(block, ToolCall)]


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    ok: bool


Message = Text | Reply | ToolResult
"""A bare `Text` is addressed to the model, by the owner or the runtime."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Head:
    """The part of every request that stays byte for byte the same, so that it is cached."""

    system: str
    tools: tuple[ToolSpec, ...]
