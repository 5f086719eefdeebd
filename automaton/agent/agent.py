"""Choosing the next wake, and seeing it through to an ending or a setback."""

from dataclasses import dataclass

from automaton.agent.dispatch import Dispatcher
from automaton.agent.ending import Closer, Ending, Setback
from automaton.agent.head import build_head
from automaton.agent.loop import Loop
from automaton.agent.prompts import prompt
from automaton.agent.surroundings import Surroundings
from automaton.agent.transcript import Transcript
from automaton.effects import Origin
from automaton.errors import AutomatonError, StorageError
from automaton.inference.model import Model
from automaton.mind import pace
from automaton.policy.gate import Gate
from automaton.settings_file import LiveSettings
from automaton.store import control, journal, wake_queue, wakes
from automaton.store.control import State
from automaton.store.database import Database
from automaton.store.events import Woke
from automaton.store.wakes import Wake
from automaton.text import one_line
from automaton.tools.toolbox import Toolbox
from automaton.treasury.caps import OverCap


@dataclass(frozen=True)
class Agent:
    db: Database
    settings: LiveSettings
    model: Model
    gate: Gate

    async def next_wake(self, *, background: bool) -> Wake | None:
        """An interrupted wake comes first, then the owner's messages, then its own work."""
        if wake := await wakes.unfinished(self.db):
            return wake
        requests = await wake_queue.waiting(self.db, Origin.OWNER)
        due = await pace.next_wake(self.db)
        own_time = background and self.settings.current.self_directed and due <= self.db.now
        if not (requests or own_time):
            return None
        async with self.db.transaction() as tx:
            reason = "; ".join(f'for "{one_line(request.text)}"' for request in requests)
            if not requests:
                queued = await wake_queue.put(tx, f"pace:{due}", Origin.SELF, prompt("own_work"))
                requests, reason = [await wake_queue.get(tx, queued)], "to work on its root goal"
                await pace.wake_in(tx, pace.INTERVAL)
            wake = await wakes.begin(tx, requests[0].origin)
            await wake_queue.claim(tx, requests, wake.id)
            await journal.append(tx, Woke(reason), wake.id)
            await control.set_state(tx, State.WAKING)
        return wake

    async def run(self, wake: Wake, surroundings: Surroundings, toolbox: Toolbox) -> Setback | None:
        transcript = await Transcript.load(self.db, wake.id)
        closer = Closer(self.db, wake, surroundings)
        dispatcher = Dispatcher(toolbox, self.gate, surroundings.workspace, transcript, wake.origin)
        try:
            await surroundings.prepare(new_job=wake.part == 1 and not transcript.turns)
            head = build_head(surroundings.home, self.settings.current, toolbox)
            await Loop(
                self.db, self.settings, self.model, wake, head, transcript, dispatcher, surroundings
            ).run()
        except Ending as ending:
            await closer.end(ending)
        except OverCap as error:
            return await closer.end_over(error, turns=transcript.turns)
        except StorageError:
            raise
        except Exception as error:
            # Even a bug uses up attempts, so that no message can wedge an unattended agent.
            return await closer.fail(
                str(error) if isinstance(error, AutomatonError) else repr(error)
            )
        return None
