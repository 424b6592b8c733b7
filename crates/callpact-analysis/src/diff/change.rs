//! One entry in a list of changes.

use callpact::{Path, Value, object};

use super::accepted::id_of;

callpact::codes! {
    /// The kind of a [`Change`].
    #[non_exhaustive]
    ChangeCode:
    /// A tool is new.
    ToolAdded = "tool_added",
    /// A tool is gone.
    ToolRemoved = "tool_removed",
    /// A tool has a new name and keeps the old one as an alias, or it is gone and a new one is much like it.
    ToolRenamed = "tool_renamed",
    /// A tool has gained an output schema.
    OutputAdded = "output_added",
    /// A tool has lost its output schema.
    OutputRemoved = "output_removed",
    /// A key is newly declared.
    KeyAdded = "key_added",
    /// A key is no longer declared.
    KeyRemoved = "key_removed",
    /// A key is gone, and a new one is much like it.
    KeyRenamed = "key_renamed",
    /// A key has become required.
    RequiredAdded = "required_added",
    /// A key has become optional.
    RequiredRemoved = "required_removed",
    /// Undeclared keys are treated in another way.
    UndeclaredChanged = "undeclared_changed",
    /// Other types are allowed.
    TypeChanged = "type_changed",
    /// Listed values are newly allowed, or there is no longer a list.
    EnumWidened = "enum_widened",
    /// Listed values are no longer allowed, or there is now a list.
    EnumNarrowed = "enum_narrowed",
    /// A limit on a number, a length or a count is looser or gone.
    BoundWidened = "bound_widened",
    /// A limit on a number, a length or a count is tighter or new.
    BoundNarrowed = "bound_narrowed",
    /// A pattern is new, gone or different.
    PatternChanged = "pattern_changed",
    /// A format is new, gone or different.
    FormatChanged = "format_changed",
    /// A union has a new branch.
    BranchAdded = "branch_added",
    /// A union has lost a branch.
    BranchRemoved = "branch_removed",
    /// Some other rule takes other values than it did.
    RuleChanged = "rule_changed",
    /// The other names of a key or a tool are different.
    AliasChanged = "alias_changed",
    /// A default is new, gone or different.
    DefaultChanged = "default_changed",
    /// A value is converted in another way.
    ConversionChanged = "conversion_changed",
    /// A description is new, gone or different.
    DescriptionChanged = "description_changed",
    /// A title, an example, a tool's hint or another remark is new, gone or different.
    AnnotationChanged = "annotation_changed",
    /// A tool of a snapshot is written in another way, with no other change found.
    Rewritten = "rewritten",
}

/// One difference between two schemas.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// A hash of its place and of what it does, which no wording, key order or edit elsewhere changes.
    pub id: String,
    /// Its kind.
    pub code: ChangeCode,
    /// Its place in a value, where the key `*` stands for every item or every undeclared key.
    pub path: Path,
    /// Whether it is among the reasons why the backward verdict is not `yes`.
    pub breaking: bool,
    /// Whether its id is among the [accepted](super::AcceptedIds) ones.
    pub accepted: bool,
    /// The change in words, without the path.
    pub message: String,
}

callpact::serialize_as_json!(Change);

impl Change {
    /// A change to a whole schema or tool. Its id comes from its code and its `facts`.
    pub(crate) fn at_root(code: ChangeCode, breaking: bool, message: String, facts: Vec<Value>) -> Self {
        let id = id_of(vec![code.as_str().into(), facts.into()]);
        Self { id, code, path: Path::root(), breaking, accepted: false, message }
    }

    /// Whether it makes the diff fail.
    pub fn fails(&self) -> bool {
        self.breaking && !self.accepted
    }

    /// Whether a person should look at it, as it can change what a value means or what a model does.
    pub fn needs_review(&self) -> bool {
        use ChangeCode as Code;
        let is_remark =
            matches!(self.code, Code::DescriptionChanged | Code::AnnotationChanged | Code::Rewritten);
        is_remark || matches!(self.code, Code::DefaultChanged | Code::ConversionChanged | Code::AliasChanged)
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        object! {
            "code" => self.code.as_str(),
            "path" => self.path.to_json(),
            "breaking" => self.breaking,
            "review" => self.needs_review(),
            "message" => self.message.as_str(),
            "id" => self.id.as_str(),
            "accepted" => self.accepted,
        }
    }
}
