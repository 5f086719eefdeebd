"""`automaton status`. It reads the database and the settings, and uses no network."""

from typing import Any

import typer

from automaton.cli.console import AsJson, print_json, say, table
from automaton.cli.session import with_database
from automaton.clock import iso, readable
from automaton.config import Settings
from automaton.heartbeat import routines
from automaton.home import Home
from automaton.inference import choice
from automaton.inference.endpoints import unready
from automaton.inference.model import Role
from automaton.mind import pace
from automaton.money import CENT, about_usd, usd
from automaton.owner import decisions, outbox
from automaton.policy import constitution
from automaton.settings_file import LiveSettings
from automaton.store import control, wake_queue
from automaton.store.database import Database
from automaton.treasury import caps
from automaton.wallet import key

app = typer.Typer()


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show what the agent is doing, what it has spent, and what waits for you."""
    facts, next_wake, release = with_database(_gather)
    if as_json:
        return print_json(facts)
    spent, cap = about_usd(facts["spentTodayMicroUsd"]), usd(facts["dailyCapMicroUsd"])
    unread, waiting = facts["unreadMessages"], facts["waitingMessages"]
    asks = facts["pendingDecisions"]
    rows = {
        "State": facts["state"]
        + (f", paused until `automaton {release}`" if facts["paused"] else ""),
        "Model": facts["model"],
        "Spent": f"{spent} of {cap} in the last 24 hours (tier: {facts['tier']})",
        "Next wake": "" if facts["paused"] else next_wake,
        "Wallet": facts["address"],
        "Owner": facts["creatorAddress"],
        "Waiting": waiting and f"{waiting} of your messages",
        "Decisions": asks and f"{asks} for you to make: `automaton decisions`",
        "Failing": ", ".join(facts["failing"]),
        "Unread": unread and f"{unread}: `automaton outbox`",
    }
    say(facts["name"], colour="cyan")
    table((label, text) for label, text in rows.items() if text)
    if facts["problem"]:
        say(f"\n{facts['problem']}", colour="yellow")


async def _gather(home: Home, db: Database) -> tuple[dict[str, Any], str, str]:
    snapshot = LiveSettings(home).snapshot
    settings, policy = snapshot.settings, snapshot.settings.treasury_policy
    switches, spent = await control.read(db), await caps.spent_today(db)
    tier, due = await caps.tier_now(db, policy), await _next_wake(db, settings)
    models = await choice.in_order(db, snapshot, Role.for_tier(tier))
    lost_key = None if home.wallet.exists() else f"{home.wallet} is missing. Restore your backup."
    new_laws = await constitution.objection(db, home)
    facts = {
        "name": settings.name,
        "state": switches.state if control.daemon_is_up(home) else "stopped",
        "paused": switches.paused or bool(new_laws),
        "address": await key.address(db),
        "creatorAddress": settings.creator_address,
        "model": models[0].route.model if models else None,
        "tier": tier,
        # Nothing reads the chain in this version.
        "usdcMicroUsd": None,
        "pendingDecisions": len(await decisions.pending(db)),
        "spentTodayMicroUsd": spent,
        "dailyCapMicroUsd": policy.max_inference_daily_cents * CENT,
        "nextWake": due and iso(due, settings.timezone),
        "waitingMessages": await wake_queue.count_open(db),
        "unreadMessages": await outbox.count_unread(db),
        "failing": [one.plan.label for one in await routines.failing(db)],
        "problem": lost_key
        or new_laws
        or db.shortage
        or unready(snapshot)
        or await wake_queue.latest_setback(db),
    }
    release = "constitution accept" if new_laws else "resume"
    if facts["state"] == "stopped":
        return facts, "none until `automaton --run`", release
    return (
        facts,
        readable(due, settings.timezone) if due else "when you write, or a watch fires",
        release,
    )


async def _next_wake(db: Database, settings: Settings) -> float | None:
    own = max(await pace.next_wake(db), db.now) if settings.self_directed else None
    due = min(filter(None, [own, await routines.next_schedule(db)]), default=None)
    return due and max(due, db.now)
