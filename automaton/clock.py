"""The one source of time. A moment is seconds since the Unix epoch."""

import asyncio
import time
from datetime import datetime

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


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


def readable(moment: float) -> str:
    """For people and models."""
    return local(moment).strftime("%a %Y-%m-%d %H:%M %Z")
