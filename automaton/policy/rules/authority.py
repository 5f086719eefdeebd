"""Who may do what. A wake has the authority of whatever started it, and never gains more."""

import json

from automaton.effects import Effect, Names
from automaton.hosts import Address
from automaton.owner import decisions
from automaton.owner.decisions import Question, Type
from automaton.owner.grants import Kind, Topic
from automaton.policy import constitution as laws
from automaton.policy.action import Action, Allow, Deny, Facts, Opinion, ask_owner
from automaton.policy.rules import financial
from automaton.text import quoted
from automaton.web import reach
from automaton.web.reach import Reach, Standing

_ORDINARY = (Effect.NONE, Effect.NOTIFY, Effect.STATUS, Effect.READ, Effect.WRITE, Effect.EXECUTE)
_ONLY_IF_THE_OWNER_SAYS = 0
_SEARCH_INSTEAD = "Try web_search: its results, and the links in pages, need no approval."


async def constitution(action: Action, facts: Facts) -> Opinion:
    """Nothing runs while constitution.md differs from the text that you accepted."""
    if await laws.objection(facts.db, facts.home):
        return Deny("The constitution has changed. Wait for your owner to accept it.")
    return None


async def origin(action: Action, facts: Facts) -> Opinion:
    """A wake that a peer or a stranger started can only reply, and tell you."""
    if action.caller.origin.is_trusted or action.effect.only_speaks:
        return None
    return Deny("Your owner did not start this wake. You may only reply, or use message_owner.")


async def workspace(action: Action, facts: Facts) -> Opinion:
    """Files, the shell and messages to you need no approval."""
    return Allow() if action.effect in _ORDINARY else None


async def host(action: Action, facts: Facts) -> Opinion:
    """Searches, allowed hosts and links from responses are read freely. Any other host asks."""
    if action.effect not in (Effect.FETCH, Effect.SCHEDULE):
        return None
    for address in map(Address.parse, action.names(Names.URL)):
        standing = await Reach(facts.db, facts.home, facts.live).standing(address)
        if standing is Standing.PRIVATE:
            return Deny(reach.private_refusal(address))
        if standing in (Standing.UNKNOWN, Standing.DENIED):
            often = "once" if action.effect is Effect.FETCH else "again and again, as a watch"
            summary = (
                f"Read {address} {often}. Nothing that it fetched linked there, so the agent wrote "
                f"this address itself, and {address.host} will see all of it."
            )
            topic = reach.topic_of(address)
            question = Question(Type.CAPABILITY_REQUEST, topic, summary, _ONLY_IF_THE_OWNER_SAYS)
            return await ask_owner(facts, question, _SEARCH_INSTEAD)
    return Allow()


async def payment(action: Action, facts: Facts) -> Opinion:
    """Sellers in x402AllowedDomains and payees in allowedPayees are paid freely. Others ask."""
    policy = facts.settings.treasury_policy
    if action.effect is Effect.BUY:
        (address,) = map(Address.parse, action.names(Names.URL))
        if address.is_under(policy.x402_allowed_domains):
            return Allow()
        if await Reach(facts.db, facts.home, facts.live).standing(address) is Standing.PRIVATE:
            return Deny(reach.private_refusal(address))
        topic = Topic(Kind.SELLER, address.host)
    elif action.effect is Effect.TRANSFER:
        (payee,) = action.names(Names.PAYEE)
        if payee.lower() in map(str.lower, policy.allowed_payees):
            return Allow()
        topic = Topic(Kind.PAYEE, payee.lower())
    else:
        return None
    summary = f"{financial.described(action)}, a new {topic.kind}."
    return await ask_owner(
        facts, Question(Type.ONE_WAY_DOOR, topic, summary, _ONLY_IF_THE_OWNER_SAYS)
    )


async def self_change(action: Action, facts: Facts) -> Opinion:
    """Changing itself asks, once the wake has read outside text."""
    if action.effect is not Effect.CHANGE_SELF:
        return None
    if not action.caller.has_read_outside:
        return Allow()
    call = ", ".join(f"{name}={_shown(value)}" for name, value in action.arguments.items())
    summary = f"Change itself, after reading outside text: {action.tool}({call})."
    return await ask_owner(facts, Question(Type.ONE_WAY_DOOR, decisions.exactly(summary), summary))


async def one_way_door(action: Action, facts: Facts) -> Opinion:
    """A new capability, root goal or constitution always asks."""
    return await ask_owner(facts, action.door) if action.door else None


def _shown(value: object) -> str:
    return quoted(value) if isinstance(value, str) else json.dumps(value, default=str)
