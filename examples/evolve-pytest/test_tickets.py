"""The first three tests are those to copy. The others show what they catch."""

import shutil
import subprocess
import sys
from pathlib import Path

from pydantic import Field
from tickets import FILE, Routing, Ticket, TicketV1, ticket

from callpact import Contract
from callpact.testing import check, replay, samples, verify_wire, wire_stats

CALLS = FILE.with_name("calls.jsonl")
MAP = "map: {at: /priority, pairs: [[low, 1], [medium, 2], [high, 3]]}"


def test_released_versions_are_unchanged_and_every_value_migrates() -> None:
    check(ticket).assert_ok()


def test_recorded_calls_keep_their_values_and_decisions() -> None:
    replay(ticket, CALLS).assert_ok()


def test_the_provider_gets_a_faithful_and_small_schema() -> None:
    verify_wire(Ticket, "openai-strict").assert_ok()
    assert wire_stats(Ticket, "openai-strict").after.tokens < 120


def test_every_kind_of_old_ticket_has_a_queue() -> None:
    queues = {ticket.decide(old, version=1).unwrap()["queue"] for old in samples(TicketV1)}
    assert queues == {"pager", "inbox"}


def test_the_command_gives_the_same_report() -> None:
    arguments = [sys.executable, "-m", "callpact", "check", ".", "tickets:ticket"]
    printed = subprocess.check_output(arguments, cwd=FILE.parent, text=True)
    assert printed.splitlines()[1:] == check(ticket).text.splitlines()[1:]


def edited(folder: Path, old: str, new: str) -> Contract[Ticket, Routing]:
    """The contract from a copy of its file in `folder`, with one change."""
    assert old in FILE.read_text()
    (folder / FILE.name).write_text(FILE.read_text().replace(old, new))
    return Contract(folder / FILE.name, schemas={1: TicketV1, 2: Ticket})


def test_from_version_1_to_2(tmp_path: Path) -> None:
    first = tmp_path / FILE.name
    first.write_text("{contract: ticket, versions: {1: {prompt: triage-v1}}}")
    check(Contract(first, schemas={1: TicketV1}), update=True).assert_ok()

    undecided = edited(tmp_path, MAP, "hole: {at: /priority, decide: which number each word becomes}")
    assert [it.code for it in check(undecided, update=True).errors] == ["hole"]

    [gap] = check(edited(tmp_path, " [medium, 2],", ""), update=True).errors
    assert (gap.code, gap.witness) == ("partial", {"subject": "a", "priority": "medium", "tags": []})

    report = check(edited(tmp_path, MAP, MAP), update=True).assert_ok()
    assert report.contracts[0].migrations[0].up.verdict == "total"
    assert (tmp_path / "callpact.lock").read_text() == FILE.with_name("callpact.lock").read_text()


def test_the_gate_catches_an_edited_release(tmp_path: Path) -> None:
    class Shorter(TicketV1):
        subject: str = Field(min_length=1, max_length=80)

    lock = shutil.copy(FILE.with_name("callpact.lock"), tmp_path)
    [error] = check(Contract(FILE, schemas={1: Shorter, 2: Ticket}), lock=lock, update=True).errors
    assert error.code == "released_changed"
    assert "subject" in error.message


def test_replay_catches_a_changed_decision(tmp_path: Path) -> None:
    report = replay(edited(tmp_path, "self.priority == 3", "self.priority >= 2"), CALLS)
    assert not report.ok
    assert [(it.request_id, it.decision, it.before, it.after) for it in report.changes] == [
        ("r2", "queue", "inbox", "pager")
    ]
