"""Limits on what leaves the wallet, as rules over the ledger. No approval lifts a cap."""

from automaton.effects import Effect, Names
from automaton.hosts import Address
from automaton.money import CENT, MicroUsd, usd
from automaton.owner import decisions
from automaton.owner.decisions import Question, Type
from automaton.policy.action import Action, Deny, Facts, Opinion, ask_owner
from automaton.treasury import payments
from automaton.treasury.ledger import Kind

KINDS = {Effect.BUY: Kind.X402, Effect.TRANSFER: Kind.TRANSFER}


async def caps(action: Action, facts: Facts) -> Opinion:
    """A purchase or transfer fits under every cap, counting those whose outcome is unknown."""
    if kind := KINDS.get(action.effect):
        if (amount := _amount(action)) <= 0:
            return Deny("An amount must be more than nothing.")
        if why := await payments.objection(facts.db, facts.settings.treasury_policy, kind, amount):
            return Deny(f"{why} Pay less or later; only your owner's settings can raise a cap.")
    return None


async def per_turn(action: Action, facts: Facts) -> Opinion:
    """One turn makes no more than maxTransfersPerTurn transfers."""
    most = facts.settings.treasury_policy.max_transfers_per_turn
    made = action.caller.earlier_in_turn.count(Effect.TRANSFER)
    if action.effect is Effect.TRANSFER and made >= most:
        return Deny(f"A turn may make only {most} transfers. See how those went before another.")
    return None


async def confirmation(action: Action, facts: Facts) -> Opinion:
    """A payment above requireConfirmationAboveCents asks, whoever it is for."""
    threshold = facts.settings.treasury_policy.require_confirmation_above_cents * CENT
    if action.effect not in KINDS or _amount(action) <= threshold:
        return None
    what = described(action)
    summary = f"{what}, which is over {usd(threshold)}."
    return await ask_owner(facts, Question(Type.ONE_WAY_DOOR, decisions.exactly(what), summary))


def described(action: Action) -> str:
    amount = usd(_amount(action))
    if action.effect is Effect.BUY:
        (url,) = action.names(Names.URL)
        return f"Pay at most {amount} for {Address.parse(url)}"
    (payee,) = action.names(Names.PAYEE)
    return f"Send {amount} of USDC to {payee}"


def _amount(action: Action) -> MicroUsd:
    (amount,) = action.names(Names.MICRO_USD)
    return int(amount)
