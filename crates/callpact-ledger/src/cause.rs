//! Why a call was repaired, was refused, or waits for a person. Drift, the overview and the queue all group by this.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use callpact::json::Segment;
use callpact::mask::{Part, Pointer};
use callpact::{Path, Value, object};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::finding::path_of;
use crate::{Error, ErrorKind, Record, Result, State};

/// What is escaped in the text of a cause, so that it is one word in a shell, whatever keys a model has invented.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.').remove(b'/').remove(b'*').remove(b'~');

callpact::codes! {
    /// What a [`Cause`] led to.
    CauseKind:
    /// Parsing changed something.
    Repair = "repair",
    /// The call was refused.
    Refusal = "refusal",
    /// A side effect was left unfinished.
    Unfinished = "unfinished",
}

/// One kind of repair or refusal at one place. A call can have several.
///
/// It displays as, and parses from, one word such as `refusal:max:/priority` or `refusal:invariant=has-action`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Cause {
    /// What it led to.
    pub kind: CauseKind,
    /// The repair's or the error's code, or the stage after parsing that failed.
    pub code: String,
    /// A JSON Pointer, with `*` for any index.
    pub path: String,
    /// The name of the step, invariant or decision that failed.
    pub rule: Option<String>,
}

impl Cause {
    /// The cause of every call that waits for a side effect to be settled.
    pub fn unfinished() -> Self {
        Self { kind: CauseKind::Unfinished, code: "action".into(), path: String::new(), rule: None }
    }

    /// The cause of one of a record's errors.
    pub fn of_error(error: &Value) -> Self {
        Self::of(CauseKind::Refusal, error)
    }

    /// The cause of one of a record's repairs.
    pub fn of_repair(repair: &Value) -> Self {
        Self::of(CauseKind::Repair, repair)
    }

    fn of(kind: CauseKind, finding: &Value) -> Self {
        Self {
            kind,
            code: finding.get("stage").unwrap_or(&finding["code"]).as_str().unwrap_or_default().into(),
            path: pattern_of(&path_of(finding)).to_string(),
            rule: finding["step"].as_str().map(String::from),
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "id" => self.to_string(),
            "kind" => self.kind.as_str(),
            "code" => self.code.as_str(),
            "path" => self.path.as_str(),
            "rule" => self.rule.as_deref(),
        }
    }
}

/// The path with `*` for each index.
pub(crate) fn pattern_of(path: &Path) -> Pointer {
    let part = |segment: &Segment| match segment {
        Segment::Key(key) => Part::Key(key.clone()),
        Segment::Index(_) => Part::Every,
    };
    path.iter().map(part).collect()
}

impl Record {
    /// Each cause that the call has, once. Those of a refusal stay after a correction.
    pub fn causes(&self) -> BTreeSet<Cause> {
        let mut causes = self.causes_when_recorded();
        if self.state == State::ManualReview && self.accepted().is_some() {
            causes.insert(Cause::unfinished());
        }
        causes
    }

    /// The causes of its repairs and errors, which never change.
    pub(crate) fn causes_when_recorded(&self) -> BTreeSet<Cause> {
        self.repairs.iter().map(Cause::of_repair).chain(self.errors.iter().map(Cause::of_error)).collect()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, utf8_percent_encode(&self.code, ESCAPED))?;
        if let Some(rule) = &self.rule {
            write!(f, "={}", utf8_percent_encode(rule, ESCAPED))?;
        }
        if !self.path.is_empty() {
            write!(f, ":{}", utf8_percent_encode(&self.path, ESCAPED))?;
        }
        Ok(())
    }
}

impl FromStr for Cause {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = || {
            let decoded = |text: &str| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
            let (kind, rest) = text.split_once(':')?;
            let kind = *CauseKind::ALL.iter().find(|it| it.as_str() == kind)?;
            let (code, path) = rest.split_once(':').unwrap_or((rest, ""));
            let (code, rule) = match code.split_once('=') {
                Some((code, rule)) => (code, Some(decoded(rule)?)),
                None => (code, None),
            };
            let path = decoded(path).filter(|path| path.is_empty() || path.starts_with('/'))?;
            Some(Self { kind, code: decoded(code).filter(|code| !code.is_empty())?, path, rule })
        };
        read().ok_or_else(|| ErrorKind::Invalid.error("expected a cause such as refusal:max:/priority"))
    }
}

callpact::serialize_as_json!(Cause);
