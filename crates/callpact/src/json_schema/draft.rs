//! The versions of JSON Schema.

use std::fmt;
use std::str::FromStr;

/// A version of JSON Schema. It parses from `4`, `6`, `7`, `2019-09`, `2020-12`, `draft-07` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Draft {
    /// Draft 4.
    V4,
    /// Draft 6.
    V6,
    /// Draft 7.
    V7,
    /// Draft 2019-09.
    V2019,
    /// Draft 2020-12.
    V2020,
}

/// Text that names no [`Draft`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected 4, 6, 7, 2019-09 or 2020-12")]
pub struct UnknownDraft;

impl Draft {
    /// Its value for `$schema`.
    pub const fn uri(self) -> &'static str {
        match self {
            Self::V4 => "http://json-schema.org/draft-04/schema#",
            Self::V6 => "http://json-schema.org/draft-06/schema#",
            Self::V7 => "http://json-schema.org/draft-07/schema#",
            Self::V2019 => "https://json-schema.org/draft/2019-09/schema",
            Self::V2020 => "https://json-schema.org/draft/2020-12/schema",
        }
    }

    /// The draft that a value of `$schema` names.
    pub(super) fn of_uri(uri: &str) -> Option<Self> {
        match without_scheme(uri)? {
            "json-schema.org/draft/2020-12/schema" | "spec.openapis.org/oas/3.1/dialect/base" => {
                Some(Self::V2020)
            }
            "json-schema.org/draft/2019-09/schema" => Some(Self::V2019),
            "json-schema.org/draft-07/schema" => Some(Self::V7),
            "json-schema.org/draft-06/schema" => Some(Self::V6),
            "json-schema.org/draft-04/schema" => Some(Self::V4),
            _ => None,
        }
    }
}

/// A web address without the parts that people write either way: `http` or `https`, and a final `#`.
pub(super) fn without_scheme(uri: &str) -> Option<&str> {
    let rest = uri.strip_prefix("https://").or_else(|| uri.strip_prefix("http://"))?;
    Some(rest.strip_suffix('#').unwrap_or(rest))
}

impl FromStr for Draft {
    type Err = UnknownDraft;

    fn from_str(text: &str) -> Result<Self, UnknownDraft> {
        match text.strip_prefix("draft-").unwrap_or(text) {
            "4" | "04" => Ok(Self::V4),
            "6" | "06" => Ok(Self::V6),
            "7" | "07" => Ok(Self::V7),
            "2019-09" => Ok(Self::V2019),
            "2020-12" => Ok(Self::V2020),
            _ => Err(UnknownDraft),
        }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V4 => "draft-04",
            Self::V6 => "draft-06",
            Self::V7 => "draft-07",
            Self::V2019 => "draft-2019-09",
            Self::V2020 => "draft-2020-12",
        })
    }
}
