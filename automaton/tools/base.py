"""A tool is a typed async function. Its signature is both its schema and its validator.

The runtime supplies the parameters before the `/`, by their types. The model gives the rest.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from automaton.conversation import ToolSpec
from automaton.effects import Effect, Risk, WorkspacePath
from automaton.errors import AutomatonError

_STRICTNESS = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class ToolError(AutomatonError):
    """Goes back to the model, so it says what to do instead."""


@dataclass(frozen=True)
class Result:
    text: str
    """What the model reads."""
    summary: str | None = None
    """What a person sees, if not the start of the text."""
    ok: bool = True
    changed: tuple[str, ...] = ()
    sleep_seconds: float | None = None


Function = Callable[..., Awaitable[Result | str]]


@dataclass(frozen=True)
class Tool:
    function: Function
    effect: Effect
    risk: Risk
    repeatable: bool
    """Whether it may be run again when a crash has left its outcome unknown."""
    core: bool
    """Whether it is described in every request. The others are found by searching."""
    forwards: bool
    """Whether it only names another tool, which is then bound and judged in its place."""

    @property
    def name(self) -> str:
        return self.function.__name__.removesuffix("_")

    @property
    def group(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def needs(self) -> list[type]:
        return [p.annotation for p in self._parameters if p.kind is p.POSITIONAL_ONLY]

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self._validator.model_json_schema(schema_generator=_LeanSchema)
        del schema["title"], schema["additionalProperties"]
        return ToolSpec(self.name, self.description, schema)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Models send null for an optional argument that they mean to leave out.
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return dict(self._validator.model_validate(given))
        except ValidationError as error:
            faults = "; ".join(map(_fault, error.errors()))
            fields = self._validator.model_fields.items()
            usage = ", ".join(name if field.is_required() else f"{name}?" for name, field in fields)
            raise ToolError(f"Not run. {faults}. Call it as {self.name}({usage}).") from None

    def paths_in(self, arguments: dict[str, Any]) -> tuple[str, ...]:
        return tuple(arguments[p.name] for p in self._parameters if p.annotation is WorkspacePath)

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())

    @cached_property
    def _validator(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default)
            for p in self._parameters
            if p.kind is not p.POSITIONAL_ONLY
        }
        return create_model(self.name, __config__=_STRICTNESS, **fields)


def tool(
    *,
    effect: Effect,
    risk: Risk = Risk.SAFE,
    repeatable: bool = False,
    core: bool = False,
    forwards: bool = False,
) -> Callable[[Function], Tool]:
    return lambda function: Tool(function, effect, risk, repeatable, core, forwards)


class _LeanSchema(GenerateJsonSchema):
    """Titles would only repeat the names, at a price in every request."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _fault(error: ErrorDetails) -> str:
    problem = "no such argument" if error["type"] == "extra_forbidden" else error["msg"]
    return f"{'.'.join(map(str, error['loc']))}: {problem}"
