"""What a routine has dealt with already: a feed's items, and the links in its reports."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2s

from automaton import hosts
from automaton.clock import DAY
from automaton.heartbeat import runs
from automaton.store import wake_queue
from automaton.store.database import Database, Reader, Transaction

KEPT_DAYS = 730


@dataclass(frozen=True)
class Reported:
    """The links that the earlier runs of one wake's routine have reported."""

    db: Database
    wake_id: int

    async def among(self, links: Iterable[str]) -> set[str]:
        requests = [one for one in await wake_queue.of_wake(self.db, self.wake_id) if one.routine]
        if not (requests and (run := await runs.of_request(self.db, requests[0].id))):
            return set()
        keys = {link: hosts.identity(link) for link in links}
        found = await known(self.db, run.routine_id, keys.values())
        return {link for link, key in keys.items() if key in found}


async def add_links(tx: Transaction, routine_id: int, report: str) -> None:
    await add(tx, routine_id, (hosts.identity(str(link)) for link in hosts.links_in(report)))


async def add(tx: Transaction, routine_id: int, keys: Iterable[str]) -> None:
    await tx.execute(
        "INSERT OR REPLACE INTO seen SELECT ?, value, ? FROM json_each(?)",
        *(routine_id, tx.now, json.dumps(list(map(_digest, keys)))),
    )


async def known(db: Reader, routine_id: int, keys: Iterable[str]) -> set[str]:
    digests = {_digest(key): key for key in keys}
    rows = await db.rows(
        "SELECT digest FROM seen WHERE routine_id = ?"
        " AND digest IN (SELECT value FROM json_each(?))",
        *(routine_id, json.dumps(list(digests))),
    )
    return {digests[row["digest"]] for row in rows}


async def prune(tx: Transaction) -> None:
    await tx.execute("DELETE FROM seen WHERE time < ?", tx.now - KEPT_DAYS * DAY)


def _digest(key: str) -> str:
    return blake2s(key.encode(errors="replace"), digest_size=10).hexdigest()
