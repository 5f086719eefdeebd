"""The daemon's clock, whose timers APScheduler runs. What is due, and when, is in the database."""

import asyncio
import math
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from automaton.clock import MINUTE, Clock

_FAR_FUTURE = 1e11


class TimerClock(Clock):
    async def sleep_until(self, moment: float) -> None:
        rung = asyncio.Event()

        async def ring() -> None:
            rung.set()

        if moment == math.inf:
            await rung.wait()
        when = datetime.fromtimestamp(min(max(moment, 0), _FAR_FUTURE), UTC)
        job = self._scheduler.add_job(ring, "date", run_date=when)
        try:
            await rung.wait()
        finally:
            with suppress(JobLookupError):
                job.remove()

    @cached_property
    def _scheduler(self) -> AsyncIOScheduler:
        # By default a job that is a second late is dropped.
        scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        scheduler.start()
        _keep_awake(scheduler)
        return scheduler


def _keep_awake(scheduler: AsyncIOScheduler) -> None:
    """Its one timer stands still while a laptop sleeps, so it is sent to the wall clock often."""
    scheduler.wakeup()
    asyncio.get_running_loop().call_later(MINUTE / 2, _keep_awake, scheduler)
