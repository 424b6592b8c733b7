"""The ledger's reports, as dicts in the form that `--json` prints."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from ._options import Json

ChangeCode: TypeAlias = Literal["refused", "accepted", "value", "decision", "outcome"]
Phase: TypeAlias = Literal["read_both_write_old", "write_new", "retire_old"]


class Tally(TypedDict):
    accepted: int
    refused: int
    skipped: int


class VersionTally(Tally):
    version: int | None


class ToolTally(Tally):
    tool: str


class ReplayedChange(TypedDict):
    request_id: str
    code: ChangeCode
    regression: bool
    path: NotRequired[list[str | int]]
    version: NotRequired[int | None]
    decision: NotRequired[str]
    before: NotRequired[Json]
    after: NotRequired[Json]


class RuleCount(TypedDict):
    rule: str
    calls: int


class ReasonCount(TypedDict):
    reason: str
    calls: int


class LedgerReplay(TypedDict):
    """What `Ledger.replay` found."""

    ok: bool
    calls: int
    accepted: int
    refused: int
    coverage: float | None
    regressions: int
    recovered: int
    versions: list[VersionTally]
    tools: list[ToolTally]
    changes: list[ReplayedChange]
    changes_left_out: int
    unjudged: list[RuleCount]
    unproved: list[RuleCount]
    skipped: list[ReasonCount]
    requests: int
    failed: int


class VersionTraffic(TypedDict):
    version: int | None
    calls: int
    refused: int
    in_review: int
    last: str | None


class Rollback(TypedDict):
    to: int
    possible: bool
    values: int
    lossy: int
    unjudged: int
    stuck: int
    reasons: list[str]
    one_way: str | None
    proved: bool
    failed_trials: int


class RolloutStatus(TypedDict):
    """Where a rollout stands."""

    contract: str
    write: int
    newest: int
    phase: Phase
    traffic: list[VersionTraffic]
    next_phase: Phase | None
    next_is_safe: bool
    blockers: list[str]
    unjudged: list[str]
    way_back: Rollback | None


class DriftSource(TypedDict):
    name: str
    model: str | None
    prompt_version: str | None
    calls: int


class DriftCounts(TypedDict):
    calls: int
    repaired: int
    refused: int
    repair_rate: float | None
    refusal_rate: float | None


class DriftTraffic(DriftSource, DriftCounts):
    pass


class DriftPattern(DriftSource):
    kind: Literal["repair", "refusal"]
    code: str
    path: str
    cause: str


class InventedKey(TypedDict):
    key: str
    path: str
    calls: int
    type: str


class DriftProposal(TypedDict):
    name: str
    version: int | None
    fingerprint: str | None
    keys: list[InventedKey]
    patch: list[dict[str, Json]]
    schema: Json


class Drift(TypedDict):
    """Where models and schemas have come apart."""

    traffic: list[DriftTraffic]
    patterns: list[DriftPattern]
    proposals: list[DriftProposal]
    left_out: int
    total: DriftCounts


class Pruned(TypedDict):
    """How many calls were deleted, and how many were kept for review."""

    deleted: int
    kept: int
