"""Which of the owner's models the agent has asked to think with."""

from automaton.inference.endpoints import Endpoint, endpoints
from automaton.inference.model import Role
from automaton.settings_file import Snapshot
from automaton.store.database import Reader, Transaction


def on_offer(snapshot: Snapshot) -> list[Endpoint]:
    return list(dict.fromkeys(endpoints(snapshot, Role.MAIN) + endpoints(snapshot, Role.CHEAP)))


async def choose(tx: Transaction, snapshot: Snapshot, endpoint: Endpoint) -> None:
    sql = "INSERT OR REPLACE INTO model_choice VALUES (1, ?, ?)"
    await tx.execute(sql, endpoint.route.model, _among(snapshot))


async def in_order(db: Reader, snapshot: Snapshot, role: Role) -> list[Endpoint]:
    """The choice never overrides the cheap model, and lapses when the owner changes the list."""
    usual = endpoints(snapshot, role)
    if role is not Role.MAIN:
        return usual
    model = await db.value("SELECT model FROM model_choice WHERE among = ?", _among(snapshot))
    return list(dict.fromkeys([e for e in on_offer(snapshot) if e.route.model == model] + usual))


def _among(snapshot: Snapshot) -> str:
    return "\n".join(map(str, on_offer(snapshot)))
