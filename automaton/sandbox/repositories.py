"""The places in a shared folder from which the owner's next `git` would run code.

Git obeys the hooks and configuration of any `.git`, and of any folder with a valid `HEAD`, which it
takes for a bare repository. The agent may neither change one of these nor leave a new one behind.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.sandbox.tree import walk

_MARKERS = (".git", "head")
_VALID_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")
_CODE_IN_CONFIG = re.compile(r'^\s*(?:hooksPath|fsmonitor|path)\s*=\s*"?([^"#;\n]+)', re.I | re.M)


@dataclass(frozen=True)
class Repository:
    marker: Path
    """The `.git` or `HEAD` by which git recognises it."""
    identity: tuple[int, int, str]
    """Stays the same when a folder above it is renamed."""

    @property
    def git_dir(self) -> Path:
        return self.marker if self.marker.name.casefold() == ".git" else self.marker.parent

    def guarded(self) -> list[Path]:
        """Its git directory, and the hooks and settings that it takes from the working tree."""
        config, tree = self.git_dir / "config", self.git_dir.parent
        text = config.read_text("utf-8", "replace") if config.is_file() else ""
        named = (name.strip() for name in _CODE_IN_CONFIG.findall(text))
        paths = [(base / name).resolve() for name in named for base in (tree, self.git_dir)]
        paths += [hook.resolve() for hook in self.git_dir.glob("hooks/*") if hook.is_symlink()]
        # husky's hooks live in `.husky/_`, and run the scripts beside that folder.
        paths = [path.parent if path.name == "_" else path for path in paths]
        inside = (path for path in paths if tree in path.parents and path.exists())
        return [self.git_dir.resolve(), *inside]

    def disarm(self) -> Path:
        """Rename the marker, so that git ignores the repository and nothing is lost."""
        harmless = self.marker.with_name(f"{self.marker.name}-untrusted-{os.urandom(3).hex()}")
        self.marker.parent.chmod(self.marker.parent.stat().st_mode | 0o200)
        return self.marker.rename(harmless)


def within(folder: Path) -> list[Repository]:
    entries = walk(folder, skip=lambda entry: "/.git/" in entry.path)
    return list(_at(Path(entry.path) for entry in entries if entry.name.casefold() in _MARKERS))


def guards(path: Path) -> bool:
    """Whether writing this file could change or create a repository."""
    if path.name.casefold() in _MARKERS or ".git" in map(str.casefold, path.parts):
        return True
    above = _at(folder / name for folder in path.parents for name in (".git", "HEAD"))
    return any(path.is_relative_to(guarded) for found in above for guarded in found.guarded())


def _at(markers: Iterator[Path]) -> Iterator[Repository]:
    for marker in markers:
        with suppress(OSError):
            is_head = marker.name.casefold() == "head"
            link = os.readlink(marker) if marker.is_symlink() else ""
            if not is_head or link.startswith("refs/") or _is_valid_head(marker):
                stat = (marker.parent if is_head else marker).lstat()
                yield Repository(marker, (stat.st_dev, stat.st_ino, link))


def _is_valid_head(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_VALID_HEAD.match(file.read(256)))
