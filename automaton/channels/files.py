"""Keeping `human_interaction/` and the database in step. Any process may do it, at any time."""

from hashlib import sha256

from automaton import disk
from automaton.channels import markdown, responses
from automaton.channels.responses import Block, Responses
from automaton.home import Home
from automaton.owner import answers, decisions, outbox
from automaton.owner.answers import NotAnswerable, Verdict
from automaton.owner.decisions import Status
from automaton.store import journal
from automaton.store.database import Database, Reader, Transaction
from automaton.text import one_line, quoted

MAX_RESPONSES_MB = 1
_WHOLE_FILE, _STRAYS = -1, -2
"""Rows of `responses_read` that are no decision's."""
_REMARKS_AT_ONCE = 200
_READ_ONLY = 0o400
_BLANK = "<!-- Add your answers below. pending_decisions.md shows the form. -->\n\n"
_IN_KEEPING = {
    Verdict.APPROVED: (Status.APPROVED, Status.RUNNING, Status.DONE),
    Verdict.DENIED: (Status.DENIED,),
    Verdict.NEEDS_MORE_INFO: (Status.APPROVED, Status.RUNNING, Status.DONE, Status.DENIED),
}


def install(home: Home) -> None:
    home.make()
    for path, text, mode in (
        (home.responses, _BLANK, disk.PRIVATE),
        (home.conversation_log, "# Conversation\n\n", disk.PRIVATE),
        (home.pending_decisions, markdown.pending([]), _READ_ONLY),
    ):
        if not path.exists():
            disk.save(path, text, mode)


async def sync(db: Database, home: Home) -> None:
    """It commits only when there is something new, because a commit rings and brings it back."""
    home.interaction.mkdir(mode=0o700, exist_ok=True)
    await decisions.expire(db)
    await _take_answers(db, home)
    text = markdown.pending(await decisions.pending(db))
    if not home.pending_decisions.exists() or home.pending_decisions.read_bytes() != text.encode():
        disk.save(home.pending_decisions, text, _READ_ONLY)
    while await journal.dialogue_after(db, await _written_up_to(db), 1):
        await _extend_log(db, home)


async def _take_answers(db: Database, home: Home) -> None:
    """The file is never rewritten: the owner may have it open."""
    if not home.responses.exists():
        return
    with home.responses.open("rb") as file:
        data = file.read((MAX_RESPONSES_MB << 20) + 1)
    if await _last_read(db, _WHOLE_FILE) == _digest(data):
        return
    async with db.transaction() as tx:
        if await _is_news(tx, _WHOLE_FILE, data):
            try:
                await _apply(tx, responses.parse(_decode(data)))
            except NotAnswerable as error:
                await _complain_of_the_file(tx, str(error))


async def _apply(tx: Transaction, found: Responses) -> None:
    """Only what has changed counts, so an answer cannot lie in wait for a later decision."""
    for row in await tx.rows("SELECT decision FROM responses_read WHERE decision >= 0"):
        if row["decision"] not in found.blocks:
            await tx.execute("DELETE FROM responses_read WHERE decision = ?", row["decision"])
    for waiting in await decisions.pending(tx):
        if waiting.problem and waiting.number not in found.blocks:
            await decisions.note_problem(tx, waiting.number, None)
    for number, blocks in found.blocks.items():
        if await _is_news(tx, number, repr(blocks).encode()):
            await _answer(tx, number, blocks)
    if await _is_news(tx, _STRAYS, repr(found.strays).encode()) and found.strays:
        await _complain_of_the_file(
            tx,
            f"{quoted(one_line(found.strays[-1], 80))} is under no decision. Put each answer under "
            "a heading such as: ## Response to [decision-0001]",
        )


async def _answer(tx: Transaction, number: int, blocks: list[Block]) -> None:
    decision, name = await decisions.get(tx, number), decisions.id_of(number)
    try:
        if decision is None:
            raise NotAnswerable(
                "There is no such decision, and this will not count for a later one."
            )
        answer = responses.understand(blocks, decision.question.grant_seconds)
        if decision.status not in _IN_KEEPING[answer.verdict]:
            await answers.give(tx, number, answer)
    except NotAnswerable as error:
        waits = decision is not None and decision.status is Status.PENDING
        await decisions.note_problem(tx, number, f"Your answer was not taken. {error}")
        await outbox.alert(
            tx,
            f"Your answer to {name} in human_responses.md was not taken"
            f"{', so it is still pending' if waits else ''}. {error}",
        )


async def _complain_of_the_file(tx: Transaction, problem: str) -> None:
    await outbox.alert(tx, text := f"human_responses.md was not understood. {problem}")
    for waiting in await decisions.pending(tx):
        await decisions.note_problem(tx, waiting.number, waiting.problem or text)


def _decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(data) > MAX_RESPONSES_MB << 20:
        raise NotAnswerable(f"It is over {MAX_RESPONSES_MB} MB. Remove the old answers.")
    encodings = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
    if (text := from_bytes(data, cp_isolation=encodings, threshold=1).best()) is None:
        raise NotAnswerable("It is not text. Save it as UTF-8.")
    return str(text)


async def _is_news(tx: Transaction, key: int, data: bytes) -> bool:
    known = await _last_read(tx, key)
    await tx.execute("INSERT OR REPLACE INTO responses_read VALUES (?, ?)", key, _digest(data))
    return known != _digest(data)


async def _last_read(db: Reader, key: int) -> str | None:
    digest: str | None = await db.value("SELECT digest FROM responses_read WHERE decision = ?", key)
    return digest


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()


async def _extend_log(db: Database, home: Home) -> None:
    """Inside a transaction, so that two processes never append the same remark."""
    async with db.transaction(sync=False) as tx:
        if entries := await journal.dialogue_after(tx, await _written_up_to(tx), _REMARKS_AT_ONCE):
            with home.conversation_log.open("a", encoding="utf-8") as log:
                log.writelines(map(markdown.remark, entries))
            await tx.execute("UPDATE conversation_log SET written_up_to = ?", entries[-1].id)


async def _written_up_to(db: Reader) -> int:
    return int(await db.value("SELECT written_up_to FROM conversation_log"))
