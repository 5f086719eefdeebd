"""Tools with the effects that no built-in one has, so that the rules for those can be tried."""

from typing import Annotated

from pydantic import BeforeValidator

from automaton.effects import Effect, Names, Url
from automaton.money import parse_usd
from automaton.sandbox.workspace import Workspace
from automaton.store.database import Database
from automaton.tools.base import tool
from automaton.treasury import ledger
from automaton.treasury.ledger import Kind, Spender

Payee = Annotated[str, Names.PAYEE]
Dollars = Annotated[int, BeforeValidator(lambda typed: parse_usd(str(typed))), Names.MICRO_USD]


async def book(db, kind, amount, counterparty):
    async with db.transaction() as tx:
        await ledger.reserve(tx, kind, amount, counterparty, Spender(None, self_directed=False))
    return f"Paid {amount} to {counterparty}."


@tool(effect=Effect.TRANSFER)
async def send(db: Database, /, to: Payee, dollars: Dollars) -> str:
    return await book(db, Kind.TRANSFER, dollars, to)


@tool(effect=Effect.BUY)
async def buy(db: Database, /, url: Url, dollars: Dollars) -> str:
    return await book(db, Kind.X402, dollars, url)


@tool(effect=Effect.CHANGE_SELF)
async def reshape(workspace: Workspace, /, trait: str) -> str:
    workspace.write("traits", trait.encode())
    return f"Now {trait}."


EXTRA = (send, buy, reshape)


async def paid(db):
    return [
        entry.micro_usd for entry in await ledger.entries(db) if entry.kind is not Kind.INFERENCE
    ]
