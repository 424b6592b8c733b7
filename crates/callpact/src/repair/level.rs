//! What a schema is for, which decides how much of a model's output `parse` may set aside.

use crate::schema::spelling::words;

/// The words that make an unmarked tool destructive when its name has one of them.
const DESTRUCTIVE_WORDS: &[&str] = &[
    "abort",
    "cancel",
    "clean",
    "cleanup",
    "clear",
    "decommission",
    "del",
    "delete",
    "deprovision",
    "deregister",
    "destroy",
    "discard",
    "drop",
    "erase",
    "evict",
    "expunge",
    "flush",
    "forget",
    "kill",
    "nuke",
    "overwrite",
    "prune",
    "purge",
    "remove",
    "reset",
    "revoke",
    "rm",
    "rmdir",
    "rmi",
    "rmtree",
    "shred",
    "teardown",
    "terminate",
    "trash",
    "truncate",
    "uninstall",
    "unlink",
    "unregister",
    "wipe",
];

/// What a tool's author, a contract or an option says about the tool's effects.
///
/// The marks are in order of strictness, so that `max` settles a disagreement between two sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    /// Nothing is said, so the tool's name decides.
    #[default]
    Unmarked,
    /// The tool changes nothing.
    ReadOnly,
    /// The tool may act, but destroys nothing.
    NotDestructive,
    /// What the tool does cannot be undone.
    Destructive,
}

/// How much harm a wrong reading can do. The higher the level, the less `parse` sets aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// A schema that is not a tool, or a tool that is marked read-only.
    Data,
    /// Any other tool that is not destructive.
    Action,
    /// A tool that is marked destructive, or an unmarked one whose name says that it is.
    Destructive,
}

impl Level {
    /// The level of the tool `name`. A name can make an unmarked tool stricter, and never looser.
    ///
    /// ```
    /// use callpact::{Level, Mark};
    ///
    /// assert_eq!(Level::of_tool("get_weather", Mark::Unmarked), Level::Action);
    /// assert_eq!(Level::of_tool("deleteRows", Mark::Unmarked), Level::Destructive);
    /// assert_eq!(Level::of_tool("clear_sky_days", Mark::ReadOnly), Level::Data);
    /// ```
    pub fn of_tool(name: &str, mark: Mark) -> Self {
        match mark {
            Mark::ReadOnly => Self::Data,
            Mark::Destructive => Self::Destructive,
            Mark::Unmarked if sounds_destructive(name) => Self::Destructive,
            Mark::Unmarked | Mark::NotDestructive => Self::Action,
        }
    }

    /// The name in JSON output.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Action => "action",
            Self::Destructive => "destructive",
        }
    }
}

/// Whether `name`, after any namespace, is that of a tool that only gives something, as `get_time` is.
pub(super) fn is_getter(name: &str) -> bool {
    let words = words(name.rsplit("__").next().and_then(|it| it.rsplit(['.', '/']).next()).unwrap_or(name));
    words.first().is_some_and(|verb| ["get", "list", "show", "describe"].contains(&verb.as_str()))
        && !words.iter().any(|word| ["and", "or", "then"].contains(&word.as_str()))
}

/// Whether a word of `name` is destructive, alone or run together with its object as in `flushall`.
fn sounds_destructive(name: &str) -> bool {
    const OBJECTS: [&str; 12] =
        ["", "all", "db", "dir", "file", "files", "item", "many", "one", "rows", "table", "user"];
    let has_verb = |word: &str| {
        DESTRUCTIVE_WORDS
            .iter()
            .filter_map(|verb| word.strip_prefix(verb))
            .any(|rest| OBJECTS.contains(&rest))
    };
    // These start no other word, so anything but an ending such as the `d` of `deleted` is their object.
    let has_plain_verb = |word: &str| {
        let verbs = ["delete", "destroy", "erase", "purge", "remove", "revoke"];
        verbs.iter().filter_map(|verb| word.strip_prefix(verb)).any(|rest| rest.len() > 2)
    };
    words(name).iter().any(|word| has_verb(word) || has_plain_verb(word))
}
