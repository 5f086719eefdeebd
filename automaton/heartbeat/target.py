"""What a watch looks at, and what in it counts as news."""

import re
from decimal import Decimal
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from automaton.errors import AutomatonError
from automaton.hosts import Address
from automaton.text import one_line, quoted

_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])[-\u2212\u2013][$\xa3\u20ac]?)?"
    r"(?P<digits>\d(?:[.,]?\d|['\u2019\xa0\u202f ](?=\d{3}\b))*|(?<![\w.])\.\d+)"
    r"(?:e(?P<exponent>[-+]?\d{1,3}))?"
    r"(?P<magnitude>[kmbgt]\b| ?(?:[kmgt]i?b|bn|mio|mrd|thousand|[mbtr]+illion)\b|(?-i: [KMB]\b))?",
    re.I,
)
_FORMS = (
    # Digits with what separates their thousands, and then their decimals.
    (r"\d*(\.\d+)?", "", "."),
    (r"[1-9]\d{,2}(,\d{2,3})*,\d{3}(\.\d+)?", ",", "."),
    (r"\d+,\d+|[1-9]\d{,2}(\.\d{3})+(,\d+)?", ".", ","),
)


class Target(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    url: str | None = None
    path: str | None = None
    command: str | None = None
    select: str | None = None
    json_path: str | None = None
    above: Decimal | None = None
    below: Decimal | None = None

    @classmethod
    def checked(cls, **parts: Any) -> Self:
        try:
            target = cls(**parts)
        except ValidationError as error:
            name = error.errors()[0]["loc"][0]
            raise AutomatonError(f"{name} should be a plain number, such as 1250.5.") from None
        if sum(one is not None for one in (target.url, target.path, target.command)) != 1:
            raise AutomatonError("A watch needs exactly one of a URL, a path and a command.")
        if target.select and target.json_path:
            raise AutomatonError("A watch takes a CSS selector or a JSON path, but not both.")
        if target.above is not None and target.below is not None and target.below > target.above:
            raise AutomatonError("`below` is higher than `above`, so every value would be news.")
        try:
            return target.model_copy(update={"url": target.url and str(Address.parse(target.url))})
        except ValueError as error:
            raise AutomatonError(
                f"The URL {error}. Give one such as https://example.com."
            ) from None

    @property
    def source(self) -> str:
        return self.url or self.path or self.command or ""

    @property
    def has_threshold(self) -> bool:
        return self.above is not None or self.below is not None

    @property
    def has_condition(self) -> bool:
        return self.has_threshold or bool(self.select or self.json_path)

    def __str__(self) -> str:
        lines = (
            f"{n} {v}" for n, v in (("above", self.above), ("below", self.below)) if v is not None
        )
        return ", ".join(
            filter(None, [self.source, self.select, self.json_path, " or ".join(lines)])
        )

    def breach(self, text: str) -> str | None:
        """Which line the number in a text is beyond, if any."""
        value = number_in(text)
        if self.above is not None and value > self.above:
            return f"above {self.above}"
        return f"below {self.below}" if self.below is not None and value < self.below else None


def number_in(text: str) -> Decimal:
    """One number, as pages write them. `1,250` is over a thousand, and `1.250` is under two."""
    found = list(_NUMBER.finditer(text[:1_000]))
    if len(found) == 1 and len(text) <= 1_000 and not (number := found[0])["magnitude"]:
        digits = re.sub(r"[^\d.,]", "", number["digits"])
        for form, thousands, point in _FORMS:
            if re.fullmatch(form, digits):
                plain = digits.replace(thousands, "").replace(point, ".")
                return Decimal(f"{'-' * bool(number['minus'])}{plain}e{number['exponent'] or 0}")
    raise AutomatonError(
        f"{quoted(one_line(text, 60))} is not one plain number, with no k, M or G after it. "
        "A CSS selector or a JSON path can narrow it down."
    )
