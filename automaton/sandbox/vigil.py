"""Watching shared folders across one command, even if the runtime is killed during it."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from automaton import disk
from automaton.home import Home
from automaton.sandbox.repositories import Survey, disarm_new

_SLACK_SECONDS = 5


def begin(home: Home, surveys: Sequence[Survey], seconds: float) -> None:
    # The file system's time and not the runtime's clock, since it is compared with files.
    record = {"until": time.time() + seconds + _SLACK_SECONDS, "surveys": list(map(vars, surveys))}
    disk.save(_record(home), json.dumps(record))


def end(home: Home, surveys: Sequence[Survey]) -> list[Path]:
    """Return what had to be disarmed."""
    renamed = [path for survey in surveys for path in disarm_new(survey)]
    _record(home).unlink()
    return renamed


def end_abandoned(home: Home) -> list[Path]:
    if not _record(home).exists():
        return []
    record = json.loads(_record(home).read_bytes())
    renamed = [p for one in record["surveys"] for p in disarm_new(Survey(**one), record["until"])]
    _record(home).unlink()
    return renamed


def _record(home: Home) -> Path:
    return home.run / "vigil.json"
