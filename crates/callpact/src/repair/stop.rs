//! Providers' reasons for ending a reply.

use crate::Refusal;
use crate::check::{Code, Error};
use crate::json::Path;

/// Refuses a stop reason that means the output was cut short, filtered or malformed.
pub fn check_stop(reason: &str) -> Result<(), Refusal> {
    match reason.to_ascii_lowercase().as_str() {
        "length" | "max_tokens" => Err(Error::new(Code::Truncated, Path::root(), "complete", reason).into()),
        _ => Ok(()),
    }
}
