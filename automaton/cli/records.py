"""`logs` and `ledger`."""

from functools import partial
from typing import Annotated

import typer

from automaton.cli import account
from automaton.cli.console import AsJson, print_json, say, table
from automaton.cli.session import until_signalled, with_database
from automaton.clock import iso, local
from automaton.home import Home
from automaton.money import usd
from automaton.store import journal
from automaton.store.database import Database
from automaton.tasks import first_of
from automaton.treasury import caps, ledger

app = typer.Typer()

_LEDGER_ROWS = 30


@app.command()
def logs(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing.")] = False,
    tail: Annotated[int, typer.Option("--tail", "-n", min=0, help="How many events.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show what the agent did, and what each step cost."""

    async def show(home: Home, db: Database) -> None:
        start = await journal.position(db, back=tail)
        if as_json and not follow:
            return print_json([account.as_json(entry) for entry in await journal.after(db, start)])
        follower = account.Follower(
            db, start, account.show_json if as_json else partial(account.show, dated=True)
        )
        await (first_of(follower.follow(), until_signalled(0)) if follow else follower.drain())

    with_database(show)


@app.command("ledger")
def ledger_(
    tail: Annotated[
        int | None,
        typer.Option("--tail", "-n", min=1, help=f"How many: {_LEDGER_ROWS}, or with --json all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show every amount that was reserved or spent."""

    async def show(home: Home, db: Database) -> None:
        entries = await ledger.entries(db, tail or (None if as_json else _LEDGER_ROWS))
        if as_json:
            return print_json([_entry_json(entry) for entry in entries])
        if entries:
            table([("Time", "Kind", "State", "Amount", "To", "Wake"), *map(_entry_row, entries)])
        say(f"Counted against the caps in the last 24 hours: {usd(await caps.spent_today(db))}")

    with_database(show)


def _entry_json(entry: ledger.Entry) -> dict[str, object]:
    return {
        "time": iso(entry.time),
        "kind": entry.kind,
        "state": entry.state,
        "microUsd": entry.micro_usd,
        "counterparty": entry.counterparty,
        "txHash": entry.tx_hash,
        "wake": entry.wake_id,
    }


def _entry_row(entry: ledger.Entry) -> tuple[str, ...]:
    time, wake = f"{local(entry.time):%Y-%m-%d %H:%M:%S}", str(entry.wake_id or "")
    return time, entry.kind, entry.state, usd(entry.micro_usd), entry.counterparty, wake
