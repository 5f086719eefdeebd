"""The links that came from outside. Following one tells its host nothing that the model chose."""

import json
from collections.abc import Iterable
from hashlib import blake2s

from automaton.clock import DAY
from automaton.hosts import Address
from automaton.store.database import Database, Reader

KEPT_DAYS = 90


async def remember(db: Database, links: Iterable[str]) -> None:
    """`links` are spelt as `Address` spells them."""
    if digests := [_digest(link) for link in links]:
        async with db.transaction(sync=False) as tx:
            await tx.execute(
                "INSERT OR REPLACE INTO links SELECT value, ? FROM json_each(CAST(? AS TEXT))",
                tx.now,
                json.dumps(digests).encode(),
            )
            await tx.execute(
                "DELETE FROM links WHERE digest IN"
                " (SELECT digest FROM links WHERE seen < ? LIMIT ?)",
                tx.now - KEPT_DAYS * DAY,
                2 * len(digests),
            )


async def is_known(db: Reader, link: Address) -> bool:
    sql = "SELECT 1 FROM links WHERE digest = ? AND seen >= ?"
    return bool(await db.value(sql, _digest(str(link)), db.now - KEPT_DAYS * DAY))


def _digest(link: str) -> str:
    return blake2s(link.encode(), digest_size=12).hexdigest()
