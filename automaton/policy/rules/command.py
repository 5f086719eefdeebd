"""Early, clear refusals for the shell. They judge the programs that a command runs, not its words.

A script can hide anything from them. The sandbox is what holds.
"""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from automaton import hosts
from automaton.effects import Names
from automaton.owner import grants
from automaton.policy import bash
from automaton.policy.action import Action, Deny, Facts, Opinion
from automaton.policy.bash import Run
from automaton.policy.rules.path import if_protected, if_sensitive

_DISK = re.compile(r"(of=)?/dev/(sd|hd|vd|xvd|nvme|mmcblk|disk)\w*")
_DROP = re.compile(r"(^|[;=])\s*(drop\s+(table|database|schema)|truncate)\s", re.I | re.M)
_POWER = ("shutdown", "reboot", "halt", "poweroff")
_CONTROLLERS = ("kill", "pkill", "killall", "systemctl", "service", "launchctl")
_DOWNLOADERS = frozenset({"curl", "wget"})
_ONLY_PRINT = ("echo", "printf")
_SHOW = ("", "cat", "head", "tail", "less", "more", "base64", "strings", "tee")
_EVERYTHING = ("*", "**", "{*,.*}", "{.*,*}")
_FINDS_EVERYTHING = re.compile(r"(-(mindepth \d|depth|type f) )*-(delete|exec rm)")


async def destructive(action: Action, facts: Facts) -> Opinion:
    """No wiping of a disk, the workspace or a shared folder, no dropped tables, no fork bomb."""
    for run in _runs(action, facts):
        if wiped := _wiped(run, facts):
            return Deny(f"That would wipe all of {wiped}. Name the files that should go.")
        writes = run.program in ("", "dd", "shred", "wipefs") or run.program.startswith("mkfs")
        if writes and any(_DISK.fullmatch(w) and not w.startswith("if=") for w in run.arguments):
            return Deny("The machine's disks are not yours to write. Use a file instead.")
        if _drops_tables(run, facts):
            return Deny("That would destroy data of your owner's. Work on a copy, or ask them to.")
        if run.program == run.inside and run.program in run.fed_by:
            return Deny("That is a fork bomb. Start only the processes that you need.")
    return None


async def runtime(action: Action, facts: Facts) -> Opinion:
    """The agent cannot run your `automaton` commands, or stop itself or the machine."""
    for run in _runs(action, facts):
        stops_us = run.program in _CONTROLLERS and any(
            word.removesuffix(".service") == "automaton" for word in run.operands
        )
        if stops_us or (run.program in ("automaton", *_POWER) and not run.is_local):
            return Deny(
                f"Only your owner may run {run.program} like that. Tell them what you need; "
                "to stop working, reply or sleep."
            )
    return None


async def protected(action: Action, facts: Facts) -> Opinion:
    """A command may not name a protected file, or print or replace a shared key file."""
    for run in _runs(action, facts):
        for path in () if run.program in _ONLY_PRINT else run.paths:
            if (denial := if_protected(path, facts)) and (not run.program or os.path.lexists(path)):
                return denial
            if run.program in _SHOW and (denial := if_sensitive(path, facts)):
                return denial
    return None


async def download(action: Action, facts: Facts) -> Opinion:
    """A download is never piped into a shell, and needs the network to have been granted."""
    for run in _runs(action, facts):
        if run.fed_by & _DOWNLOADERS and run.runs_its_input:
            return Deny("That would run a stranger's script unread. Save it and read it first.")
        goes_out = run.program in _DOWNLOADERS and any(map(_is_public_url, run.operands))
        if goes_out and not await grants.allowed_until(facts.db, grants.SHELL_NETWORK):
            return Deny(
                "The shell has no network. Use web_fetch, with save=true for a file; if only the "
                "shell will do, use request_capability with the name shell_network."
            )
    return None


def _runs(action: Action, facts: Facts) -> Sequence[Run]:
    commands = action.names(Names.COMMAND)
    return [run for command in commands for run in bash.runs_in(command, facts.workspace.root)]


def _is_public_url(word: str) -> bool:
    return word.startswith(("http://", "https://")) and bool(hosts.named_in(word))


def _wiped(run: Run, facts: Facts) -> Path | None:
    if run.program == "rm" and any(
        re.fullmatch(r"-\w*[rR]\w*|--recursive", w) for w in run.arguments
    ):
        targets = [path.parent if path.name in _EVERYTHING else path for path in run.paths]
    elif run.program == "find":
        roots = list(takewhile(lambda word: not word.startswith("-"), run.arguments))
        finds_all = _FINDS_EVERYTHING.match(" ".join(run.arguments[len(roots) :]))
        targets = list(filter(None, map(run.path, roots or ["."]))) if finds_all else []
    else:
        return None
    whole = (Path.home(), facts.workspace.root, *(one.path for one in facts.workspace.shared()))
    return next((t for t in targets if any(root.is_relative_to(t) for root in whole)), None)


def _drops_tables(run: Run, facts: Facts) -> bool:
    """Its own databases, in the workspace, are the agent's to rebuild."""
    if run.program not in ("psql", "mysql", "mariadb", "sqlite3"):
        return False
    if run.program == "sqlite3" and not any(
        path.is_relative_to(one.path) for path in run.paths[:1] for one in facts.workspace.shared()
    ):
        return False
    return any(map(_DROP.search, [*run.arguments, run.text]))
