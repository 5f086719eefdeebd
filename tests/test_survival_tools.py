"""What the agent can learn of its own state, and do about it."""

from automaton.clock import HOUR
from automaton.upkeep.catalogue import TASKS
from tests.support.model import calls

SONNET, OPUS, HAIKU = "claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"


def use_models(rig, *main):
    def routes(*names):
        return [{"provider": "anthropic", "model": name} for name in names]

    rig.set(models={"main": routes(*main), "cheap": routes(HAIKU)})


async def test_it_switches_only_among_the_owner_s_models_until_they_change_the_list(rig, model):
    use_models(rig, SONNET, OPUS)
    assert f"{SONNET} (in use): $2.00 in and $10.00 out" in await rig.attempt("list_models")
    assert OPUS in await rig.attempt("switch_model", model_id="gpt-5.2")
    await rig.attempt("switch_model", model_id=OPUS)
    await rig.ask()
    assert [request["model"] for request in model.requests[-3:]] == [SONNET, OPUS, OPUS]
    use_models(rig, SONNET, OPUS, HAIKU + "-x")
    await rig.ask()
    assert model.requests[-1]["model"] == SONNET


async def test_low_compute_uses_the_cheap_model_for_a_while(rig, model):
    await rig.attempt("enter_low_compute", hours=2)
    assert "low_compute" in await rig.attempt("system_synopsis")
    assert model.requests[-1]["model"] == HAIKU
    rig.clock.skipped += 2 * HOUR
    spending = await rig.attempt("check_inference_spending", model="haiku")
    assert model.requests[-1]["model"] == SONNET
    assert spending.startswith(f"{HAIKU}: $0.0")
    assert "in 3 calls\nThe daily cap: $2.9" in spending


async def test_rotating_status_checks_are_not_work_though_the_figures_move(rig, model):
    names = ["system_synopsis", "check_inference_spending", "list_models", "heartbeat_ping"]
    model.will_keep(lambda number: calls(names[number % 4]))
    await rig.ask()
    assert len(model.requests) == 7


async def test_distress_reaches_the_owner_once_an_hour(rig):
    await rig.attempt("distress_signal", message="The feed needs a key")
    assert "limited" in await rig.attempt("distress_signal")
    assert await rig.letters("distress") == ["Distress: The feed needs a key"]


async def test_a_ping_is_sent_on_request(rig, site):
    rig.tasks = TASKS
    rig.set(heartbeat={"pingUrl": site.serve("/ping")})
    await rig.attempt("heartbeat_ping")
    assert "Alive" in await rig.attempt("heartbeat_ping")
    assert site.paths == ["/ping"]
