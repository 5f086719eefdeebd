"""Arguments that have the right type and still make no sense."""

from automaton.effects import Names
from automaton.hosts import Address
from automaton.policy.action import Action, Deny, Facts, Opinion


async def url(action: Action, facts: Facts) -> Opinion:
    """A URL is http or https, with a valid host and no password in it."""
    try:
        for named in action.names(Names.URL):
            Address.parse(named)
    except ValueError as error:
        return Deny(f"The URL {error}. Give one such as https://example.com/page.")
    return None


async def redacted(action: Action, facts: Facts) -> Opinion:
    """The mark of a redacted secret is never written over the real one, or sent anywhere."""
    if not action.effect.only_speaks and facts.db.redact.is_marked(str(action.arguments)):
        return Deny(
            "A [redacted …] mark stands for a secret of your owner's, which you can neither see "
            "nor use. Leave it out. In a file that holds one, change other lines with edit_file."
        )
    return None
