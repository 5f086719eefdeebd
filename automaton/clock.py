"""The one source of time. A moment is seconds since the Unix epoch."""

import asyncio
import re
import time
from datetime import datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_LONGEST = 3653 * DAY
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": 1}
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: float(count) for count, word in enumerate(_NUMBERS.split(), 1)}
_COUNTS |= {
    "a": 1,
    "an": 1,
    "half a": 0.5,
    "half an": 0.5,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
}
_DURATION = re.compile(
    rf"(?:(\d{{1,6}}(?:\.\d{{1,3}})?)[ -]?|\b({'|'.join(_COUNTS)}) )"
    r"(weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])(?![a-z])"
)


class Clock:
    """Real time. Tests substitute a subclass that they drive."""

    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def sleep_until(self, moment: float) -> None:
        # asyncio's timers stand still while a laptop is suspended, so sleep in short legs.
        while (left := moment - self.now()) > 0:
            await self.sleep(min(left, MINUTE))


def local(moment: float) -> datetime:
    return datetime.fromtimestamp(moment).astimezone()


def iso(moment: float) -> str:
    """For programs: ISO 8601 with the local offset."""
    return local(moment).isoformat(timespec="seconds")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `1h30m`, `2 hours` or `a day`. Raise `ValueError` for anything else."""
    seconds = sum(durations_in(text))
    if not 1 <= seconds <= _LONGEST or _DURATION.sub("", text.lower()).strip():
        raise ValueError("should be a length of time of up to ten years, such as 30m, 2h or 7d")
    return seconds


def durations_in(text: str) -> list[float]:
    sizes = {name[0]: size for name, size in _UNITS.items()}
    parts = _DURATION.findall(text.lower())
    return [float(digits or _COUNTS[word]) * sizes[unit[0]] for digits, word, unit in parts]


def span(seconds: float) -> str:
    """A length of time, in the largest unit that divides it."""
    name, size = next(unit for unit in _UNITS.items() if round(seconds) % unit[1] == 0)
    count = round(seconds) // size
    return f"{count} {name}{'' if count == 1 else 's'}"


def readable(moment: float) -> str:
    """For people and models."""
    return local(moment).strftime("%a %Y-%m-%d %H:%M %Z")
