"""The worker's own end: for each line of JSON and the bytes after it, one line of JSON."""

import json
import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module

from automaton.errors import AutomatonError

_MEMORY = 2 << 30
_ORPHANED_SECONDS = 600


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    while line := sys.stdin.buffer.readline():
        signal.alarm(_ORPHANED_SECONDS)
        module, arguments, size = json.loads(line)
        work = import_module(f"automaton.web.{module}").work
        try:
            outcome = {"value": work(sys.stdin.buffer.read(size), *arguments)}
        except AutomatonError as error:
            outcome = {"error": str(error)}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    main()
