"""Only the laws that the owner accepted are ever in force."""

import time

import pytest

from automaton.policy import constitution
from automaton.store.events import CallBegan
from tests.support.model import calls, says
from tests.support.owner import wait_for

NEW_LAW = "- Never work on Sundays."


def rewrite(path, text):
    path.chmod(0o600)
    path.write_bytes(text.encode())


def amend(path):
    rewrite(path, f"{path.read_text()}{NEW_LAW}\n")


def test_a_change_pauses_the_agent_until_the_owner_has_seen_and_accepted_it(owner, model):
    amend(owner.home / "constitution.md")
    assert "constitution accept" in owner.run("ask", "Hello", status=1).stderr
    owner.run("resume", status=1)
    owner.run("setup", "--yes")
    owner.daemon()
    assert owner.json("status")["paused"]
    assert NEW_LAW not in owner.run("constitution").stdout
    assert model.requests == []
    assert f"+{NEW_LAW}" in owner.run("constitution", "accept").stdout
    wait_for(lambda: model.requests)
    assert NEW_LAW in model.sent()
    assert not owner.json("status")["paused"]


def test_a_change_ends_running_work_and_restoring_keeps_what_was_written(owner, model):
    owner.daemon()
    model.will(calls("exec", command="touch began; sleep 60"), says("Back."))
    owner.run("tell", "Work")
    wait_for((owner.workspace / "began").exists)
    amend(owner.home / "constitution.md")
    wait_for(lambda: "has changed" in owner.output)
    time.sleep(0.3)
    assert len(model.requests) == 1
    owner.run("constitution", "restore")
    wait_for(lambda: "Back." in owner.output)
    (kept,) = (owner.home / "backups").glob("constitution-*")
    assert NEW_LAW in kept.read_text()


async def test_no_call_runs_once_the_file_has_changed(rig, model):
    turn = calls("write_file", path="a", content="a")
    turn.before = lambda: amend(rig.home.constitution)
    model.will(turn)
    await rig.ask()
    assert await rig.events(CallBegan) == []


async def test_saving_it_on_windows_is_no_change(rig):
    text = rig.home.constitution.read_text()
    rewrite(rig.home.constitution, "\ufeff" + text.replace("\n", "\r\n") + "\r\n")
    assert await constitution.objection(rig.db, rig.home) is None


@pytest.mark.parametrize("contents", [b"", b"\xff\xfe"])
def test_an_unreadable_file_pauses_it_and_cannot_be_accepted(owner, contents):
    (path := owner.home / "constitution.md").unlink()
    path.write_bytes(contents)
    assert owner.json("status")["paused"]
    owner.run("constitution", "accept", status=1)
    owner.run("constitution", "restore")
    assert not owner.json("status")["paused"]


async def test_the_agent_can_only_propose_and_a_yes_makes_exactly_that_change(rig, model):
    before = rig.home.constitution.read_text()
    assert "exactly once" in await rig.attempt("propose_constitution", old="§", new="", reason="r")
    await rig.attempt("propose_constitution", old="gambling", new="bets\u200b", reason="Shorter")
    (decision,) = await rig.pending()
    assert r'replace "gambling" with "bets\u200b"' in decision.question.summary
    assert rig.home.constitution.read_text() == before
    await rig.approve()
    assert rig.home.constitution.read_text() == before.replace("gambling", "bets\u200b")
    assert "gambling" not in model.requests[-1]["system"][0]["text"]
