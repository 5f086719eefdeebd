"""The places in which one wake works, and the files that it leaves there."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from automaton.effects import Effect
from automaton.home import Home
from automaton.sandbox import copies
from automaton.sandbox.copies import CopyFailed
from automaton.sandbox.shell import NoSandbox, Shell
from automaton.sandbox.workspace import Workspace
from automaton.store.events import CallEnded
from automaton.store.wakes import Wake
from automaton.text import well_formed

_MAX_FILES = 200


@dataclass
class Surroundings:
    home: Home
    workspace: Workspace
    shell: Shell | NoSandbox
    uncopied: dict[Path, str] = field(default_factory=dict)

    async def prepare(self, *, new_job: bool) -> None:
        """A job that is under way keeps its copies, whatever has happened to the originals."""
        self.home.make()
        self.workspace.copies.clear()
        if isinstance(self.shell, Shell):
            for original in self.workspace.writable_in_place():
                try:
                    await copies.prepare(self.shell, original, refresh=new_job)
                except CopyFailed as error:
                    self.uncopied[original] = str(error)

    async def changed_since(self, moment: float) -> bool:
        return await asyncio.to_thread(any, self.workspace.changed_since(moment))

    async def results_of(self, wake: Wake, calls: Sequence[CallEnded]) -> tuple[list[str], str]:
        """The files that a job changed, and what the owner must do to get its patches."""
        changed = {Path(path) for call in calls for path in call.changed}
        ran_commands = any(call.effect is Effect.EXECUTE for call in calls)
        advice = [
            await self._hand_back(o, wake) for o in self.workspace.copies if changed or ran_commands
        ]
        if ran_commands or advice:
            changed |= await asyncio.to_thread(self._scan, wake.job_began)
        files = sorted(well_formed(str(path)) for path in changed if self._is_result(path))
        return files[:_MAX_FILES], "".join(f"\n\n{line}" for line in advice if line)

    def _scan(self, moment: float) -> set[Path]:
        return set(
            islice(filter(self._is_result, self.workspace.changed_since(moment)), _MAX_FILES)
        )

    def _is_result(self, path: Path) -> bool:
        return not path.is_relative_to(self.workspace.root / copies.FOLDER) and path.is_file()

    async def _hand_back(self, original: Path, wake: Wake) -> str | None:
        assert isinstance(self.shell, Shell)
        copy = self.workspace.copies[original]
        try:
            patch = await copies.hand_back(self.shell, copy, wake.first_of_job)
        except CopyFailed as error:
            return f"The work is in {copy}, but no patch could be made of it: {error}"
        if patch is None:
            return None
        command = shlex.join(["git", "-C", str(original), "apply", str(patch)])
        return f"The work was done in a copy. Read the patch, and apply it with:\n{command}"
