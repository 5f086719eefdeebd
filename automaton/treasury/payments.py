"""The ceilings on USDC that leaves the wallet. Windows roll, and unknown payments count."""

from dataclasses import dataclass

from automaton.clock import DAY, HOUR
from automaton.config import TreasuryPolicy
from automaton.money import CENT, MicroUsd, usd
from automaton.store.database import Reader
from automaton.treasury import ledger
from automaton.treasury.ledger import Kind


@dataclass(frozen=True)
class Ceiling:
    name: str
    setting: str
    cents: int
    window: float | None = None
    """Seconds, or `None` for a ceiling on one payment."""


def ceilings(policy: TreasuryPolicy, kind: Kind) -> list[Ceiling]:
    if kind is Kind.X402:
        return [
            Ceiling("one purchase", "maxX402PaymentCents", policy.max_x402_payment_cents),
            Ceiling("a day's purchases", "maxX402DailyCents", policy.max_x402_daily_cents, DAY),
        ]
    hourly, daily = policy.max_hourly_transfer_cents, policy.max_daily_transfer_cents
    return [
        Ceiling("one transfer", "maxSingleTransferCents", policy.max_single_transfer_cents),
        Ceiling("an hour's transfers", "maxHourlyTransferCents", hourly, HOUR),
        Ceiling("a day's transfers", "maxDailyTransferCents", daily, DAY),
    ]


async def objection(db: Reader, policy: TreasuryPolicy, kind: Kind, amount: MicroUsd) -> str | None:
    """Why a payment does not fit, if it does not. Only inside a transaction does that hold."""
    for ceiling in ceilings(policy, kind):
        limit = ceiling.cents * CENT
        spent = await ledger.spent_since(db, kind, db.now - ceiling.window) if ceiling.window else 0
        if spent + amount > limit:
            return (
                f"{usd(amount)} does not fit under the cap of {usd(limit)} on {ceiling.name}, "
                f"which has room for {usd(max(limit - spent, 0))} "
                f"(treasuryPolicy.{ceiling.setting})."
            )
    return None
