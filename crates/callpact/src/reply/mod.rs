//! Reading a provider's whole or streamed response into calls, each parsed or refused.
//!
//! ```
//! use callpact::reply::{Offer, Toolset};
//!
//! let schema = r#"{"properties": {"days": {"type": "integer"}}}"#.parse()?;
//! let tools = Toolset::new([Offer::new("forecast", callpact::Schema::from_json_schema(&schema)?)])?;
//! let reply = tools.read(
//!     r#"{"type": "message", "stop_reason": "tool_use",
//!         "content": [{"type": "tool_use", "id": "a1", "name": "forecast", "input": {"days": 3}}]}"#,
//! );
//! let call = &reply.calls()?[0];
//! assert_eq!(call.outcome()?.value().to_string(), r#"{"days":3}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apis;
mod call;
mod changes;
mod cumulative;
mod ending;
mod entries;
mod envelope;
mod frames;
mod lost;
mod outline;
mod pace;
mod partial;
mod raw_call;
mod reasoning;
mod result;
mod sse;
mod stream;
mod template;
mod text_stream;
mod toolset;
mod turn;
mod usage;
mod whole;
mod written;

pub(crate) use apis::gemini_finish_reason;
pub use call::Call;
#[doc(hidden)]
pub use changes::PartialChange;
pub(crate) use changes::{ChangeWatcher, Growing};
pub(crate) use entries::{is_call, made_up_id};
pub(crate) use envelope::CLOSED_KEYS;
#[doc(hidden)]
pub use frames::{Frame, Frames};
#[doc(hidden)]
pub use outline::{Outline, OutlinedCall};
pub(crate) use pace::Pace;
pub use partial::Partial;
#[doc(hidden)]
pub use raw_call::distinct_ids;
#[doc(hidden)]
pub use stream::ChangedCall;
pub use stream::{PartialCall, ReplyStream};
pub use text_stream::TextStream;
pub use toolset::{ReadOptions, Toolset};
pub use usage::Usage;
pub use whole::{ProvisionalReply, Reply};
pub use written::TextHold;

pub use crate::guard::Offer;
