"""Idling is stopped, work is left alone, and a long job goes on in a new wake."""

import pytest

from automaton.agent.closing import MAX_PARTS
from automaton.store.events import WakeEnded
from tests.support.model import Turn, calls, says, text, use


def write(n):
    return calls("write_file", path=f"{n}.txt", content=str(n))


@pytest.mark.parametrize(
    ("idling", "turns"),
    [
        (lambda n: calls("exec", command="ls /usr"), 4),
        (lambda n: calls("exec", command=f"echo checking status {n}"), 3),
        (lambda n: calls("exec", command="echo again >> log"), 4),
        (lambda n: calls("read_file", path="../wallet.json"), 4),
        (lambda n: calls("list_files", pattern="abcd"[n % 4]), 7),
        (lambda n: calls("write_file", path="flag", content="ab"[n % 2]), 5),
        (lambda n: calls("message_owner", text=f"Still here, {n}"), 4),
        (lambda n: Turn(), 3),
    ],
    ids=["same", "echo", "append", "denied", "rotation", "flip-flop", "chatter", "silence"],
)
async def test_idling_is_warned_about_and_then_ended(rig, model, idling, turns):
    model.will_keep(idling)
    letter = await rig.ask("Mind the shop")
    assert len(model.requests) == turns
    assert "changed nothing and learned nothing" in model.sent()
    assert letter.kind == "no_answer"
    assert '"Mind the shop"' in letter.text


async def test_reading_different_files_is_work_even_if_they_are_alike(rig, model):
    for n in range(8):
        (rig.workspace / f"{n}").write_text("the same")
    model.will(*(calls("read_file", path=f"{n}") for n in range(8)), says("Read."))
    assert (await rig.ask()).text == "Read."


async def test_silent_commands_that_change_files_are_work(rig, model):
    commands = ["mkdir a", "touch a/b", "cp a/b c", "mv c d", "rm d", "chmod +x a/b", "rm -r a"]
    model.will(*(calls("exec", command=command) for command in commands), says("Tidied."))
    assert (await rig.ask()).text == "Tidied."
    assert "changed nothing" not in model.sent()


@pytest.mark.parametrize("edit", [write, lambda n: calls("exec", command=f"echo {n} > code")])
async def test_an_edit_and_test_cycle_is_left_alone(rig, model, edit):
    test = "echo 1 test failed >&2; exit 1"
    model.will(*(turn for n in range(6) for turn in (edit(n), calls("exec", command=test))))
    assert (await rig.ask()).text == "Done."
    assert len(model.requests) == 13


async def test_a_job_that_is_advancing_goes_on_past_the_turn_limit(rig, model):
    rig.set(maxTurnsPerCycle=3)
    model.will(*map(write, range(7)), says("All seven."))
    letter = await rig.ask("Write seven files")
    outcomes = [ended.outcome for ended in await rig.events(WakeEnded)]
    assert outcomes == ["continued", "continued", "answered"]
    assert "Write seven files" in model.brief(3)
    assert "write_file 2.txt" in model.brief(3)
    assert (letter.text, len(letter.files), letter.micro_usd) == ("All seven.", 7, model.charged)


async def test_a_job_that_only_makes_noise_stops_at_the_limit_and_says_where(rig, model):
    rig.set(maxTurnsPerCycle=5)
    model.will_keep(lambda n: calls("exec", command="date +%N"))
    letter = await rig.ask()
    assert len(model.requests) == 5
    assert letter.kind == "no_answer"
    assert "maxTurnsPerCycle" in letter.text
    assert "exec date +%N" in letter.text


async def test_even_a_free_model_cannot_go_on_for_ever(rig, model):
    route = {"provider": "openai", "model": "homemade", "baseUrl": f"{model.url}/v1"}
    rig.set(maxTurnsPerCycle=2, models={"main": [route]})
    model.will_keep(write)
    assert (await rig.ask()).kind == "no_answer"
    assert len(model.requests) == 2 * MAX_PARTS


async def test_searches_that_find_nothing_are_work(rig, model):
    model.will(*(calls("exec", command=f"grep -r word{n} .") for n in range(6)), says("Nowhere."))
    assert (await rig.ask()).text == "Nowhere."


async def test_an_answer_that_takes_many_turns_to_write_is_work(rig, model):
    model.will(*(says(f"Part {n}.", stop="max_tokens") for n in range(5)), says("The end."))
    assert len((await rig.ask()).text.splitlines()) == 6


async def test_a_window_that_one_result_fills_does_not_hide_a_loop(rig, model):
    route = {"provider": "openai", "model": "homemade", "baseUrl": f"{model.url}/v1"}
    rig.set(models={"main": [route | {"contextTokens": 4096}]})
    (rig.workspace / "long").write_text("word " * 2900)
    model.will_keep(lambda n: calls("read_file", path="long"))
    assert (await rig.ask()).kind == "no_answer"
    assert len(model.requests) == 4


async def test_what_the_model_found_is_carried_into_the_next_wake(rig, model):
    rig.set(maxTurnsPerCycle=2)
    model.will(write(0), Turn([text("The leak is in pump 7."), use("list_files")]))
    await rig.ask()
    assert "last turn" in model.sent(1)
    assert "The leak is in pump 7." in model.brief(2)
