"""The places in a shared folder from which the owner's next `git` would run code.

Git obeys the hooks and configuration of any `.git`, and of any folder with a valid `HEAD`, which it
takes for a bare repository. The agent may neither change one of these nor leave a new one behind.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.sandbox.tree import walk

_MARKERS = (".git", "head")
_VALID_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")
_CODE_IN_CONFIG = re.compile(r'^\s*(?:hooksPath|fsmonitor|path)\s*=\s*"?([^"#;\n]+)', re.I | re.M)


@dataclass(frozen=True)
class Survey:
    """What git would obey in one shared folder, before a command runs."""

    folder: str
    identities: dict[str, str]
    """By path. An identity stays the same when a folder above it is renamed."""

    @property
    def guarded(self) -> list[Path]:
        """What must be read-only. A path that holds the whole folder guards the whole folder."""
        folder, paths = Path(self.folder), (_obeyed(Path(path)) for path in self.identities)
        inside = {folder if path in folder.parents else path for path in map(_real, paths)}
        return sorted(path for path in inside if path.is_relative_to(folder) and path.exists())


def survey(folder: Path) -> Survey:
    entries = walk(folder, skip=lambda entry: "/.git/" in entry.path)
    below = (Path(entry.path) for entry in entries if entry.name.casefold() in _MARKERS)
    markers = [marker for marker in (*below, *_above(folder)) if _is_marker(marker)]
    identities = {}
    for path in (*markers, *(code for marker in markers for code in _code_named_by(marker))):
        if folder in path.parents or folder.is_relative_to(_obeyed(path)):
            with suppress(OSError):
                link = os.readlink(path) if path.is_symlink() else ""
                identities[str(path)] = f"{_obeyed(path).lstat().st_ino}:{link}"
    return Survey(str(folder), identities)


def disarm_new(before: Survey, made_by: float = math.inf) -> list[Path]:
    """Rename what has appeared since a survey, so that git ignores it and nothing is lost.

    After a crash, `made_by` spares whatever the owner has made or restored since.
    """
    known, folder, renamed = set(before.identities.values()), Path(before.folder), []
    # The deepest first, because renaming a folder moves everything in it.
    for name, identity in sorted(survey(folder).identities.items(), reverse=True):
        path = Path(name)
        if identity in known or folder not in path.parents:
            continue
        with suppress(FileNotFoundError):
            if made_by == math.inf or (name not in before.identities and _ctime(path) <= made_by):
                path.parent.chmod(path.parent.stat().st_mode | 0o200)
                harmless = path.with_name(f"{path.name}-untrusted-{os.urandom(3).hex()}")
                renamed.append(path.rename(harmless))
    return renamed


def guards(path: Path) -> bool:
    """Whether writing this file could change or create a repository."""
    if path.name.casefold() in _MARKERS or ".git" in map(str.casefold, path.parts):
        return True
    markers = filter(_is_marker, _above(path))
    obeyed = (one for marker in markers for one in (_obeyed(marker), *_code_named_by(marker)))
    return any(map(path.is_relative_to, map(_real, obeyed)))


def _above(path: Path) -> Iterable[Path]:
    return (folder / name for folder in path.parents for name in (".git", "HEAD"))


def _is_marker(path: Path) -> bool:
    if path.name.casefold() == ".git":
        return os.path.lexists(path)
    with suppress(OSError):
        if path.is_symlink() and os.readlink(path).startswith("refs/"):
            return True
        if path.is_file():
            with path.open("rb") as file:
                return bool(_VALID_HEAD.match(file.read(256)))
    return False


def _obeyed(path: Path) -> Path:
    """A `HEAD` stands for the folder that it is in."""
    return path.parent if path.name.casefold() == "head" else path


def _code_named_by(marker: Path) -> Iterator[Path]:
    """The hooks and settings that a repository takes from its working tree, existing or not."""
    git_dir = _obeyed(marker)
    with suppress(OSError):
        config = git_dir / "config"
        text = config.read_text("utf-8", "replace") if config.is_file() else ""
        values = [value.strip() for value in _CODE_IN_CONFIG.findall(text)]
        named = [git_dir.parent / value for value in values]
        named += [git_dir / value for value in values if value.startswith("..")]
        named += [hook for hook in git_dir.glob("hooks/*") if hook.is_symlink()]
        for path in map(_real, named):
            if git_dir.parent in path.parents:
                # husky's hooks live in `.husky/_`, and run the scripts beside that folder.
                yield path.parent if path.name == "_" else path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _ctime(path: Path) -> float:
    return path.lstat().st_ctime
