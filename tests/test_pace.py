"""What the agent does when it is left alone."""

from automaton.clock import DAY, HOUR, MINUTE
from automaton.mind import pace
from automaton.store.events import Woke
from tests.support.model import Turn, calls, fails, says, use


def useful(n):
    return says(f"Wrote part {n}.") if n % 2 else calls("write_file", path=f"{n}", content="x")


async def test_a_day_with_nothing_due_calls_no_model(rig, model):
    await rig.live(DAY)
    assert model.requests == []


async def test_it_works_on_its_root_goal_once_an_hour_and_recalls_its_last_wakes(rig, model):
    rig.set(selfDirected=True)
    model.will_keep(useful)
    await rig.live(5.5 * HOUR)
    assert len(await rig.events(Woke)) == 6
    assert "root goal" in model.brief()
    assert "Wrote part 9." in model.brief()
    assert await rig.letters("answer") == []


async def test_a_restart_does_not_bring_the_next_wake_forward(rig, model):
    rig.set(selfDirected=True)
    for _ in range(3):
        await rig.run()
    assert len(model.requests) == 1


async def test_the_same_denial_earns_a_growing_sleep_and_one_alert(rig, model):
    rig.set(selfDirected=True)
    model.will_keep(lambda n: calls("read_file", path="../wallet.json"))
    hours = []
    for _ in range(7):
        await rig.run()
        wait = await pace.next_wake(rig.db) - rig.clock.now()
        hours.append(round(wait / HOUR))
        rig.clock.skipped += wait
    assert hours == [1, 2, 4, 8, 16, 24, 24]
    assert len(await rig.letters("alert")) == 1
    model.will_keep(useful)
    await rig.run()
    assert round((await pace.next_wake(rig.db) - rig.clock.now()) / HOUR) == 1


async def test_sleep_sets_the_next_wake_but_cannot_dodge_the_backoff(rig, model):
    rig.set(selfDirected=True)
    model.will_keep(lambda n: calls("sleep", duration_seconds=1, reason="Waiting for the tide"))
    await rig.live(30 * MINUTE)
    assert len(model.requests) == 2
    assert "Waiting for the tide" in model.brief()


async def test_a_wrong_model_is_reported_when_nobody_is_asking(rig, model):
    rig.set(selfDirected=True)
    model.will_keep(lambda n: fails(404, "no such model"))
    await rig.live(30 * MINUTE)
    (alert,) = await rig.letters("alert")
    assert "claude-sonnet-5-6" in alert


async def test_a_message_in_its_own_wake_is_answered(rig, model):
    rig.set(selfDirected=True)
    first = Turn([use("list_files")], before=rig.tell_from_thread("What are you doing?"))
    model.will(first, says("Looking around."))
    await rig.run()
    assert await rig.letters("answer") == ["Looking around."]


async def test_turning_self_direction_off_ends_its_own_wake(rig, model):
    rig.set(selfDirected=True)
    model.will(Turn([use("list_files")], before=lambda: rig.set(selfDirected=False)))
    await rig.live(DAY)
    assert len(model.requests) == 1


async def test_notes_about_doing_nothing_do_not_count_as_work(rig, model):
    rig.set(selfDirected=True)
    nap = {"duration_seconds": 60}
    model.will_keep(
        lambda n: Turn([use("write_file", path="NOTES.md", content=f"{n}"), use("sleep", **nap)])
    )
    await rig.live(HOUR)
    assert len(model.requests) == 2
