//! A ledger of model calls, in a SQLite file or in PostgreSQL: record, review, replay, drift and status.
//!
//! Start from [`Ledger`]. What it has acknowledged is on disk, the same call is stored once, a side
//! effect is handed out once, and values at sensitive paths are masked before anything is written.

mod call;
mod catalog;
mod cause;
mod changes;
mod claim;
mod commit;
mod conceal;
mod correction;
mod counts;
mod drift;
mod error;
mod filter;
mod finding;
mod fixture_sample;
mod fixtures;
mod guard_recorder;
mod import;
mod journal;
mod judge;
mod ledger;
mod outside_key;
mod overview;
mod pages;
mod parallel;
mod premises;
mod queue;
mod reader;
mod record;
mod recorder;
mod repeat;
mod replay;
mod review;
mod rollout;
mod seal;
mod selection;
mod shared_commit;
mod state;
mod status;
mod store;
mod time;
#[cfg(any(feature = "postgres", feature = "model-replay"))]
mod tls;
mod tool_parser;
mod transfer;

pub use call::{Call, Labels, read_labels};
pub use callpact::mask::MASK;
pub use cause::{Cause, CauseKind};
pub use changes::{
    Applied, CallChange, ChangeKind, Edit, LeftCall, Plan, PlannedChange, Preview, Resolution, ReviewChange,
    Reviewer, Scope,
};
pub use claim::{Action, Claim, DEFAULT_LEASE, Progress, Settlement};
pub use commit::{Pending, Receipt, Recording};
pub use counts::{CallPage, Cursor, Order, Paging};
pub use drift::{Drift, DriftOptions, InventedKey, Pattern, Proposal, Rate, RateLimits, Source, Traffic};
pub use error::{Error, ErrorKind, Result};
pub use filter::Filter;
pub use fixture_sample::FixtureSample;
pub use fixtures::Requests;
pub use guard_recorder::GuardRecorder;
pub use import::{FieldPath, ImportOptions, Imported, Importer};
#[doc(hidden)]
pub use journal::Journal;
pub use ledger::{DEFAULT_LOCATION, InReview, Ledger, Pruned};
pub use overview::{CauseCount, Choices, Counts, Day, Overview, Switch, SwitchKind, VersionShare};
pub use pages::Records;
pub use queue::{FaultyValues, Group, Queue};
pub use record::{Record, Versioned};
pub use recorder::{RecordOptions, Recorder, ToolRecorder};
#[cfg(feature = "model-replay")]
pub use replay::Endpoint;
pub use replay::{Change, Difference, Replay, ReplayOptions, Report, Tally, ToolReplay};
pub use review::Correction;
pub use rollout::{Extent, Readiness, Rollout};
#[cfg(feature = "seal")]
pub use seal::{KeyPair, check_public_key};
pub use selection::{CallOutcome, Selection};
pub use state::{State, Transition};
pub use status::{Phase, Status, Usage, WayBack};
pub use store::FORMAT;
pub use time::{Time, parse_duration};
