"""The agent's shell: the best sandbox that works here, around the folders that it may use."""

import asyncio
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from automaton.config import Folder
from automaton.errors import AutomatonError
from automaton.home import Home
from automaton.sandbox import process, repositories, system, vigil
from automaton.sandbox.backend import Backend, View
from automaton.sandbox.bubblewrap import Bubblewrap
from automaton.sandbox.landlock import Landlock
from automaton.sandbox.process import Completed
from automaton.sandbox.repositories import Survey
from automaton.sandbox.seatbelt import Seatbelt
from automaton.sandbox.workspace import Workspace
from automaton.settings_file import LiveSettings
from automaton.text import one_line

_SCRATCH_PREFIX = "scratch-"


class NoSandbox(AutomatonError):
    pass


@dataclass(frozen=True)
class Shell:
    backend: Backend
    home: Home
    workspace: Workspace
    settings: LiveSettings

    async def run(self, command: str, seconds: float, *, online: bool = False) -> Completed:
        folders = self.workspace.writable_in_place()
        surveys = [await asyncio.to_thread(repositories.survey, folder) for folder in folders]
        # A repository that this sandbox cannot guard, and that has no copy, stays read-only.
        surveys = [survey for survey in surveys if self.backend.can_guard or not survey.guarded]
        if not surveys:
            return await self.run_confined(command, seconds, online=online)
        vigil.begin(self.home, surveys, min(seconds, self.settings.current.sandbox.max_seconds))
        try:
            done = await self.run_confined(command, seconds, surveys, online=online)
        finally:
            disarmed = await asyncio.to_thread(vigil.end, self.home, surveys)
        note = "\n[A shared folder may not gain a repository or git hooks. This is now {}]"
        return replace(done, output=done.output + "".join(map(note.format, disarmed)))

    async def run_confined(
        self, command: str, seconds: float, surveys: Sequence[Survey] = (), *, online: bool = False
    ) -> Completed:
        """The workspace is always writable; of the shared folders, only those surveyed."""
        limits, shared = self.settings.current.sandbox, self.workspace.shared()
        writable = [Path(survey.folder) for survey in surveys]
        scratch = TemporaryDirectory(
            prefix=_SCRATCH_PREFIX, dir=self.home.run, ignore_cleanup_errors=True
        )
        view = View(
            readable=[
                *system.readable(),
                *(system.for_the_network() if online else ()),
                *(f.path for f in shared if f.path not in writable),
            ],
            writable=[self.workspace.root, *writable],
            guarded=[path for survey in surveys for path in survey.guarded],
            scratch=Path(scratch.name),
            online=online,
        )
        try:
            with self.backend.confine(view) as launch:
                return await process.run(
                    launch,
                    command,
                    cwd=self.workspace.root,
                    environment=self._furnish(view.scratch, shared),
                    seconds=min(seconds, limits.max_seconds),
                    memory_mb=limits.memory_mb,
                )
        finally:
            await asyncio.to_thread(scratch.cleanup)

    def _furnish(self, scratch: Path, shared: Sequence[Folder]) -> dict[str, str]:
        """Make a throwaway `~` in which shared folders keep their places, as toolchains expect."""
        home, owners_home = scratch / ".home", Path.home().resolve()
        home.mkdir()
        linked: list[Path] = []
        for path in (folder.path for folder in shared):
            if owners_home in path.parents and not any(map(path.is_relative_to, linked)):
                link = home / path.relative_to(owners_home)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
                linked.append(path)
        toolchains = (folder.path for folder in shared if folder.read_only)
        programs = [path if path.name == "bin" else path / "bin" for path in toolchains]
        seen_at = self.backend.scratch_at or scratch
        return {
            "PATH": ":".join([*map(str, filter(Path.is_dir, programs)), *system.search_path()]),
            "HOME": str(seen_at / home.name),
            "TMPDIR": str(seen_at),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TERM": "dumb",
            # Git gives up if it can see /etc/gitconfig but not read it, as under Landlock.
            "GIT_CONFIG_NOSYSTEM": "1",
        }


async def find_shell(home: Home, workspace: Workspace, settings: LiveSettings) -> Shell | NoSandbox:
    """Try each sandbox for real, since containers and distributions forbid some that exist."""
    wanted = settings.current.sandbox.backend
    if wanted == "off":
        return NoSandbox(
            "The shell is off: `automaton config set sandbox.backend auto` turns it on."
        )
    if any(home.root.is_relative_to(path) for path in system.readable()):
        return NoSandbox(
            f"The shell is off, because {home.root} is among the system's programs, which commands "
            "may read. Move it, and set AUTOMATON_HOME to the new place."
        )
    backends: list[Backend] = (
        [Seatbelt()] if sys.platform == "darwin" else [Bubblewrap(), Landlock()]
    )
    failures = []
    for backend in (backend for backend in backends if wanted in ("auto", backend.name)):
        shell = Shell(backend, home, workspace, settings)
        if (failure := await _probe(shell)) is None:
            return shell
        failures.append(f"{backend.name}: {failure}")
    return NoSandbox(
        f"The shell is off, because no sandbox works here ({'; '.join(failures) or wanted}). "
        "Install bubblewrap (`apt install bubblewrap`), or use Linux 6.2 or later, or macOS."
    )


def clear_scratch(home: Home) -> None:
    """Remove what the commands of a killed runtime left."""
    for folder in home.run.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(folder, ignore_errors=True)


async def _probe(shell: Shell) -> str | None:
    """A sandbox passes if a command runs in it and cannot open the database."""
    command = f"ls -d . && ! head -c 0 {shlex.quote(str(shell.home.database))}"
    try:
        done = await shell.run_confined(command, seconds=10)
    except OSError as error:
        return str(error)
    return None if done.status == 0 else one_line(done.output, 200)
