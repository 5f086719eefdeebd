"""The other end of `worker.call`: a line of JSON and some bytes in, and JSON out."""

import json
import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module

from automaton.errors import AutomatonError

_MEMORY = 2 << 30
_ORPHANED_SECONDS = 600


def main(module: str) -> None:
    signal.alarm(_ORPHANED_SECONDS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    work = import_module(f"automaton.web.{module}").work
    arguments, data = json.loads(sys.stdin.buffer.readline()), sys.stdin.buffer.read()
    try:
        outcome = {"value": work(data, *arguments)}
    except AutomatonError as error:
        outcome = {"error": str(error)}
    sys.stdout.write(json.dumps(outcome))


if __name__ == "__main__":
    main(sys.argv[1])
