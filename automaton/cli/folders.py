"""`automaton folders`."""

from pathlib import Path
from typing import Annotated

import typer

from automaton import settings_file
from automaton.cli.console import AsJson, print_json, say, table
from automaton.config import Folder
from automaton.errors import AutomatonError
from automaton.home import Home
from automaton.sandbox.folders import objection, python_behind

app = typer.Typer()
folders = typer.Typer(help="Share your own folders and toolchains.", no_args_is_help=True)
app.add_typer(folders, name="folders")


@folders.command()
def add(
    path: Path,
    read_only: Annotated[bool, typer.Option("--read-only", help="Do not allow changes.")] = False,
) -> None:
    """Let the agent use a folder at its real path. A read-only folder's bin/ goes on its PATH."""
    home, folder = Home.from_environment(), _folder(path, read_only=read_only)
    others = [other for other in settings_file.load(home).folders if other.path != folder.path]
    if why := objection(folder, others, home):
        raise AutomatonError(f"{folder.path} cannot be shared: {why}.")
    for inner in others:
        if not read_only and folder.path in inner.path.parents:
            raise AutomatonError(
                f"{folder.path} holds {inner.path}, which is shared on its own terms. "
                "Take that back first, with `automaton folders remove`."
            )
    added = [folder]
    if (python := python_behind(folder.path)) and python not in (other.path for other in others):
        needed = _folder(python, read_only=True)
        added += [] if objection(needed, others, home) else [needed]
    _save(home, [*others, *added])
    say(f"Shared {folder.path}, {_access(folder)}.")
    for needed in added[1:]:
        say(f"Shared {needed.path}, read-only: its virtual environment needs that Python.")


@folders.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the shared folders."""
    home = Home.from_environment()
    shared = settings_file.load(home).folders
    problems = [(folder, objection(folder, shared, home)) for folder in shared]
    if as_json:
        print_json([_document(folder) | {"problem": why} for folder, why in problems])
    elif shared:
        table((str(f.path), f"not in use: {why}" if why else _access(f)) for f, why in problems)
    else:
        say("No folder is shared. `automaton folders add PATH` shares one.")


@folders.command()
def remove(path: Path) -> None:
    """Stop sharing a folder. Nothing in it is touched."""
    home = Home.from_environment()
    shared, names = settings_file.load(home).folders, (path.absolute(), path.expanduser().resolve())
    kept = [folder for folder in shared if folder.path not in names]
    if len(kept) == len(shared):
        raise AutomatonError(f"{path} is not shared. `automaton folders list` shows what is.")
    _save(home, kept)
    say(f"{path} is no longer shared.")


def _folder(path: Path, *, read_only: bool) -> Folder:
    return Folder.model_validate({"path": path.expanduser().resolve(), "readOnly": read_only})


def _save(home: Home, shared: list[Folder]) -> None:
    with settings_file.editing(home) as document:
        document["folders"] = list(map(_document, shared))


def _document(folder: Folder) -> dict[str, object]:
    return folder.model_dump(mode="json", by_alias=True)


def _access(folder: Folder) -> str:
    return "read-only" if folder.read_only else "with write access"
