//! What the gate finds.

use std::fmt;

use callpact::{Path, Value, object};

use crate::contract::Failure;

/// Whether every value of one version reaches the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Totality {
    /// It is proved.
    Total,
    /// One does not.
    Partial {
        /// A valid value of the older version that has been tried.
        witness: Value,
        /// How it failed.
        failure: Failure,
    },
    /// Neither was shown.
    Unknown {
        /// The names of what is not proved.
        unproved: Vec<String>,
    },
}

/// What going back to the version before costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WayBack {
    /// Every value can go back, and a round trip from either side loses nothing.
    Lossless,
    /// No value is known that cannot go back, but something is, or may be, lost.
    Lossy {
        /// What is lost, in words.
        losses: Vec<String>,
    },
    /// Some values, or all, cannot go back.
    OneWay {
        /// Why.
        reason: String,
        /// A valid value of the newer version that has been tried, if one was found.
        witness: Option<Value>,
    },
}

/// The two ways between neighbouring versions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MigrationReport {
    /// The older version.
    pub from: u32,
    /// The newer version.
    pub to: u32,
    /// The way up.
    pub totality: Totality,
    /// The way back, which never fails the gate.
    pub back: WayBack,
}

callpact::codes! {
    /// How much a [`Finding`] weighs.
    Level:
    /// It fails the gate.
    Error = "error",
    /// A person should look at it.
    Review = "review",
    /// It is as the contract says, and worth knowing.
    Note = "note",
}

/// One thing that the gate has to say.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it weighs.
    pub level: Level,
    /// Its kind, which is stable.
    pub code: &'static str,
    /// Where it is in the contract.
    pub path: Path,
    /// What was found.
    pub message: String,
    /// A value that shows it.
    pub witness: Option<Value>,
    /// What to do about it.
    pub hint: Option<String>,
}

/// The gate's result for one contract.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// The contract's name.
    pub contract: String,
    /// One entry for each version but the oldest.
    pub migrations: Vec<MigrationReport>,
    /// Errors first.
    pub findings: Vec<Finding>,
}

impl Totality {
    /// `total`, `partial` or `unknown`.
    pub const fn as_str(&self) -> &'static str {
        match self {
            Self::Total => "total",
            Self::Partial { .. } => "partial",
            Self::Unknown { .. } => "unknown",
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let verdict = self.as_str();
        match self {
            Self::Total => object! { "verdict" => verdict },
            Self::Partial { witness, failure } => object! {
                "verdict" => verdict,
                "witness" => witness.clone(),
                "step" => failure.step.clone(),
                "reason" => failure.to_string(),
            },
            Self::Unknown { unproved } => object! { "verdict" => verdict, "unproved" => unproved.clone() },
        }
    }
}

impl WayBack {
    /// `lossless`, `lossy` or `one-way`.
    pub const fn as_str(&self) -> &'static str {
        match self {
            Self::Lossless => "lossless",
            Self::Lossy { .. } => "lossy",
            Self::OneWay { .. } => "one-way",
        }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let verdict = self.as_str();
        match self {
            Self::Lossless => object! { "verdict" => verdict },
            Self::Lossy { losses } => object! { "verdict" => verdict, "losses" => losses.clone() },
            Self::OneWay { reason, witness } => {
                with_witness(object! { "verdict" => verdict, "reason" => reason.clone() }, witness.as_ref())
            }
        }
    }
}

/// `null` can be a witness, so that the key is left out where there is none.
fn with_witness(mut object: Value, witness: Option<&Value>) -> Value {
    if let (Some(members), Some(witness)) = (object.as_object_mut(), witness) {
        members.insert("witness", witness.clone());
    }
    object
}

impl fmt::Display for WayBack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())?;
        match self {
            Self::Lossless => Ok(()),
            Self::Lossy { losses } => write!(f, " ({})", losses.join("; ")),
            Self::OneWay { reason, witness: None } => write!(f, " ({reason})"),
            Self::OneWay { reason, witness: Some(witness) } => write!(f, " (for {witness}, {reason})"),
        }
    }
}

callpact::serialize_as_json!(Finding, MigrationReport, Report, Totality, WayBack);

impl MigrationReport {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! { "from" => self.from, "to" => self.to, "up" => self.totality.to_json(), "back" => self.back.to_json() }
    }
}

impl Finding {
    pub(super) fn new(level: Level, code: &'static str, path: Path, message: String) -> Self {
        Self { level, code, path, message, witness: None, hint: None }
    }

    pub(super) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(super) fn with_witness(self, witness: Value) -> Self {
        Self { witness: Some(witness), ..self }
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let finding = object! {
            "level" => self.level.as_str(),
            "code" => self.code,
            "path" => self.path.to_json(),
            "message" => self.message.clone(),
            "hint" => self.hint.clone(),
        };
        with_witness(finding, self.witness.as_ref())
    }
}

impl Report {
    /// Whether no finding is an error.
    pub fn passes(&self) -> bool {
        self.findings.iter().all(|finding| finding.level != Level::Error)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "contract" => self.contract.clone(),
            "ok" => self.passes(),
            "migrations" => self.migrations.iter().map(MigrationReport::to_json).collect::<Value>(),
            "findings" => self.findings.iter().map(Finding::to_json).collect::<Value>(),
        }
    }
}
