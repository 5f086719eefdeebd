"""Making the key once, and noticing if it is ever lost or swapped."""

import json
import os
from hashlib import sha256
from pathlib import Path

from automaton import disk
from automaton.errors import AutomatonError
from automaton.home import Home
from automaton.store.database import Database, Reader


async def address(db: Reader) -> str | None:
    recorded: str | None = await db.value("SELECT address FROM wallet")
    return recorded


async def ensure(db: Database, home: Home) -> str:
    """Return the wallet's address. A key is made only for a home that has never had one."""
    async with db.transaction() as tx:
        recorded = await tx.row("SELECT address, file_sha256 FROM wallet")
        if not home.wallet.exists():
            if recorded:
                raise _lost(home, "is missing", recorded["address"])
            _create(home.wallet)
        home.wallet.chmod(disk.PRIVATE)
        contents = home.wallet.read_bytes()
        digest = sha256(contents).hexdigest()
        # The digest spares every start the half second that loading the cryptography takes.
        if recorded and recorded["file_sha256"] == digest:
            return str(recorded["address"])
        found = _address_in(home.wallet, contents)
        if recorded and recorded["address"] != found:
            raise _lost(home, f"now holds the key of {found}", recorded["address"])
        await tx.execute("INSERT OR REPLACE INTO wallet VALUES (1, ?, ?)", found, digest)
        return found


def _create(path: Path) -> None:
    from eth_account import Account

    account = Account.create()
    password = os.environ.get("AUTOMATON_WALLET_PASSWORD")
    document = account.encrypt(password) if password else {"privateKey": account.key.to_0x_hex()}
    disk.save(path, json.dumps(document, indent=2) + "\n")


def _address_in(path: Path, contents: bytes) -> str:
    from eth_account import Account
    from eth_utils.address import to_checksum_address

    try:
        document = json.loads(contents)
        if "crypto" in document:
            return to_checksum_address(document["address"])
        return str(Account.from_key(document["privateKey"]).address)
    except (ValueError, KeyError, TypeError):
        # The cause is left out because it could quote the key.
        raise AutomatonError(
            f'{path} is neither {{"privateKey": "0x…"}} nor a V3 keystore. '
            "It has not been touched. Restore it from your backup."
        ) from None


def _lost(home: Home, problem: str, expected: str) -> AutomatonError:
    return AutomatonError(
        f"{home.wallet} {problem}, but this agent's wallet is {expected}. No new key was made, "
        "because any funds there would be stranded. Restore the file from your backup, or set "
        "AUTOMATON_HOME to a new folder to start afresh."
    )
