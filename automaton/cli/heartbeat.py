"""`automaton heartbeat`."""

from dataclasses import asdict

import typer
from pydantic.alias_generators import to_camel

from automaton.cli import routines as shared
from automaton.cli.console import AsJson, print_json, say, table
from automaton.cli.session import with_database
from automaton.clock import DAY
from automaton.heartbeat import routines
from automaton.heartbeat.routines import Kind
from automaton.home import Home
from automaton.store import metrics
from automaton.store.database import Database

app = typer.Typer()


@app.command()
def heartbeat(as_json: AsJson = False) -> None:
    """Show the built-in tasks, and the last 24 hours in figures."""

    async def show(home: Home, db: Database) -> None:
        tasks = await routines.of_kind(db, Kind.TASK)
        figures = asdict(await metrics.since(db, db.now - DAY))
        if as_json:
            facts = [await shared.facts_of(db, task) for task in tasks]
            return print_json(
                {"tasks": facts, "metrics": {to_camel(k): v for k, v in figures.items()}}
            )
        await shared.show_all(db, tasks, lambda _: [])
        say(
            "\nIn the last 24 hours" if tasks else "The tasks start with `automaton --run`.\n",
            colour="cyan",
        )
        table((f"  {name.replace('_', ' ')}", f"{count:,}") for name, count in figures.items())

    with_database(show)
