"""What the functions of `callpact.testing` find."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ._ledger_reports import ChangeCode
from ._options import Json


@dataclass(frozen=True, slots=True, repr=False)
class Report:
    """It is true if it passes, and prints as its `text`."""

    ok: bool
    text: str

    def assert_ok(self) -> Self:
        """Raise an `AssertionError` with the whole report, unless it passes."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(self.text)
        return self

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that the gate has to say. Only an error fails it."""

    level: Literal["error", "review", "note"]
    code: str
    path: tuple[str | int, ...]
    message: str
    hint: str | None
    line: int | None
    witness: Json = None
    """A value that shows it."""


@dataclass(frozen=True, slots=True)
class WayUp:
    """Whether every value of a version reaches the next. If one does not, that is the `witness`."""

    verdict: Literal["total", "partial", "unknown"]
    witness: Json = None
    step: str | None = None
    reason: str | None = None
    unproved: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class WayBack:
    """What going back to the version before costs."""

    verdict: Literal["lossless", "lossy", "one-way"]
    losses: tuple[str, ...] = ()
    reason: str | None = None
    witness: Json = None


@dataclass(frozen=True, slots=True)
class Migration:
    """The two ways between neighbouring versions."""

    older: int
    newer: int
    up: WayUp
    back: WayBack


@dataclass(frozen=True, slots=True)
class CheckedContract:
    """The gate's result for one contract."""

    name: str
    file: str
    ok: bool
    migrations: tuple[Migration, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, slots=True, repr=False)
class CheckReport(Report):
    """The gate's result."""

    contracts: tuple[CheckedContract, ...]
    updated: tuple[str, ...]
    """The lock files that were written."""

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The findings that fail the gate, in all the contracts."""
        return tuple(it for contract in self.contracts for it in contract.findings if it.level == "error")


@dataclass(frozen=True, slots=True)
class ReplayChange:
    """One difference in one call. `before` and `after` are `None` also where a key is absent."""

    request_id: str
    code: ChangeCode
    regression: bool
    path: tuple[str | int, ...] | None = None
    version: int | None = None
    decision: str | None = None
    before: Json = None
    after: Json = None


@dataclass(frozen=True, slots=True, repr=False)
class ReplayReport(Report):
    """What a replay found. The mappings count calls."""

    calls: int
    accepted: int
    refused: int
    regressions: int
    recovered: int
    changes: tuple[ReplayChange, ...]
    changes_left_out: int
    unjudged: Mapping[str, int]
    """The rules that masks kept from being judged."""
    unproved: Mapping[str, int]
    """Those of them that may have changed, which fail the replay unless `accept` names them."""
    skipped: Mapping[str, int]


@dataclass(frozen=True, slots=True)
class WireFault:
    """A value on which a wire form and its original differ."""

    value: Json
    problem: str


@dataclass(frozen=True, slots=True)
class VerifiedSchema:
    """How the values that were tried on one wire form fared."""

    tool: str | None
    ok: bool
    round_trips: int
    refused: int
    left_to_parse: int
    narrowed: int
    faults: tuple[WireFault, ...]


@dataclass(frozen=True, slots=True, repr=False)
class WireReport(Report):
    """What the check of wire forms found."""

    schemas: tuple[VerifiedSchema, ...]


@dataclass(frozen=True, slots=True)
class Size:
    """The size of a schema as it is sent. Tokens are those of OpenAI's `o200k_base`."""

    bytes: int
    tokens: int
    refs: int


@dataclass(frozen=True, slots=True)
class SchemaStats:
    """One schema's size as it was written, and in the wire form."""

    tool: str | None
    before: Size
    after: Size


@dataclass(frozen=True, slots=True)
class WireStats:
    """The sizes of all the schemas together, and of each. It prints as its `text`."""

    before: Size
    after: Size
    schemas: tuple[SchemaStats, ...]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _fields(kind: Any, json: dict[str, Any], /, **others: object) -> Any:
    """The dataclass `kind` of the members that it has fields for, with a tuple for each list but in JSON data."""
    is_data = {name for name, it in kind.__dataclass_fields__.items() if it.type is Json}
    known = {key: it for key, it in json.items() if key in kind.__dataclass_fields__}
    own = {key: tuple(it) if isinstance(it, list) and key not in is_data else it for key, it in known.items()}
    return kind(**own | others)


def check_report(json: dict[str, Any]) -> CheckReport:
    def migration(it: dict[str, Any]) -> Migration:
        return Migration(it["from"], it["to"], _fields(WayUp, it["up"]), _fields(WayBack, it["back"]))

    def contract(it: dict[str, Any]) -> CheckedContract:
        findings = tuple(_fields(Finding, finding) for finding in it["findings"])
        return CheckedContract(it["contract"], it["file"], it["ok"], tuple(map(migration, it["migrations"])), findings)

    return CheckReport(json["ok"], json["text"], tuple(map(contract, json["contracts"])), tuple(json["updated"]))


def replay_report(json: dict[str, Any]) -> ReplayReport:
    kinds = {"unjudged": "rule", "unproved": "rule", "skipped": "reason"}
    counts = {kind: {it[key]: it["calls"] for it in json[kind]} for kind, key in kinds.items()}
    changes = tuple(_fields(ReplayChange, it) for it in json["changes"])
    report: ReplayReport = _fields(ReplayReport, json, changes=changes, **counts)
    return report


def wire_report(json: dict[str, Any]) -> WireReport:
    schemas = (
        _fields(VerifiedSchema, it, faults=tuple(_fields(WireFault, fault) for fault in it["faults"]))
        for it in json["schemas"]
    )
    return WireReport(json["ok"], json["text"], tuple(schemas))


def stats_report(json: dict[str, Any]) -> WireStats:
    schemas = (SchemaStats(it["tool"], Size(**it["before"]), Size(**it["after"])) for it in json["schemas"])
    return WireStats(Size(**json["before"]), Size(**json["after"]), tuple(schemas), json["text"])
