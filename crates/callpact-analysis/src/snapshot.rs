//! A tool list in one spelling, to keep in a repository and to compare later lists with.

use callpact::document::Tool;
use callpact::json::Text;
use callpact::json_schema::{Export, Import};
use callpact::{Path, Schema, SchemaError, Value, object};

use crate::canonical::{canonical_schema, mcp_members, normalized};
use crate::diff::{AcceptedIds, Change, ChangeCode, Objects, ToolDiff, ToolList, ToolsDiff};

/// The key that marks a snapshot and holds the version of its format.
pub const VERSION_KEY: &str = "callpactSnapshot";
const VERSION: u32 = 1;

/// Tools in MCP's shape, sorted by name, with sorted keys and one spelling for each number.
///
/// Its text is itself a tools file.
///
/// ```
/// use callpact::{document::Tool, json_schema::Import};
/// use callpact_analysis::snapshot::Snapshot;
///
/// let tools = [Tool::new("ping", r#"{"type": "object"}"#.parse()?)];
/// let text = Snapshot::new(&tools, &[], &Import::new()).to_text();
/// let stored = Snapshot::read(&text.parse()?)?;
/// assert!(stored.has(&tools[0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The `original` of each is its entry in the file.
    tools: Vec<Tool>,
    built_in: Vec<Value>,
}

callpact::serialize_as_json!(Snapshot);

impl Snapshot {
    /// The snapshot of `tools`, and of the entries that a provider defines ([`Tool::built_in`]).
    ///
    /// A schema is kept as it is written, even if it is faulty. One that can be built only with the
    /// documents or the draft of `import` is exported, so that the snapshot stands alone.
    pub fn new(tools: &[Tool], built_in: &[Value], import: &Import) -> Self {
        let mut tools: Vec<_> =
            tools.iter().map(|tool| canonical_tool(tool, |it| standalone(it, import))).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        let mut built_in: Vec<_> = built_in.iter().map(normalized).collect();
        built_in.sort_by_cached_key(Value::to_string);
        Self { tools, built_in }
    }

    /// Reads a snapshot, or any other tools file. A snapshot of a later format is an error, and so is
    /// one page of a longer list.
    pub fn read(document: &Value) -> Result<Self, SchemaError> {
        Self::check_version(document)?;
        Self::check_last_page(document)?;
        let built_in: Vec<_> = Tool::built_in(document).into_iter().cloned().collect();
        Ok(Self::new(&Tool::list(document)?, &built_in, &Import::new()))
    }

    /// Whether `document` is marked as a snapshot. One of a later format is an error.
    pub fn check_version(document: &Value) -> Result<bool, SchemaError> {
        match document.get(VERSION_KEY) {
            Some(version) if version.as_integer() != Some(VERSION) => {
                let message =
                    format!("this release reads snapshots of format {VERSION}, and this one has {version}");
                Err(SchemaError::new(Path::root().join(VERSION_KEY), message)
                    .with_hint("use a later callpact"))
            }
            version => Ok(version.is_some()),
        }
    }

    /// Fails if `document` is an MCP server's answer that further pages follow, whose tools would go unchecked.
    pub fn check_last_page(document: &Value) -> Result<(), SchemaError> {
        for path in [Path::from_iter(["nextCursor"]), Path::from_iter(["result", "nextCursor"])] {
            if document.at(&path).and_then(Value::as_str).is_some_and(|cursor| !cursor.is_empty()) {
                return Err(SchemaError::new(path, "this is only one page of the server's tools")
                    .with_hint("`callpact snapshot -- SERVER` reads every page"));
            }
        }
        Ok(())
    }

    /// The tools, sorted by name.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tool called `name`.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.binary_search_by(|tool| tool.name.as_str().cmp(name)).ok().map(|at| &self.tools[at])
    }

    /// Whether it has `tool` with the very same name, title, description, annotations, execution and schemas.
    /// Only order, the spelling of numbers and the aliases, which no model is shown, may differ.
    pub fn has(&self, tool: &Tool) -> bool {
        self.tool(&tool.name).is_some_and(|known| {
            let mut tool = tool.clone();
            tool.aliases.clone_from(&known.aliases);
            known.original == canonical_tool(&tool, Value::clone).original
        })
    }

    /// What has changed from this snapshot to `later`. It lists no tool only if their texts are equal.
    pub fn diff(&self, later: &Self, objects: Objects, import: &Import) -> ToolsDiff {
        self.diff_accepting(later, objects, import, &AcceptedIds::default())
    }

    /// The same, in which the `accepted` changes do not count as breaking.
    pub fn diff_accepting(
        &self,
        later: &Self,
        objects: Objects,
        import: &Import,
        accepted: &AcceptedIds,
    ) -> ToolsDiff {
        let [old, new] =
            [self, later].map(|it| ToolList { tools: &it.tools, built_in: &it.built_in, import });
        let mut diff = ToolsDiff::accepting(old, new, objects, accepted);
        let listed: hashbrown::HashSet<Text> = diff.tools.iter().map(|tool| tool.name.clone()).collect();
        for tool in self.tools.iter().filter(|tool| !listed.contains(&tool.name) && !later.has(tool)) {
            let change = Change::at_root(
                ChangeCode::Rewritten,
                false,
                "its schemas are written in another way".into(),
                vec![tool.name.clone().into()],
            );
            diff.tools.push(ToolDiff::harmless(&tool.name, vec![change]));
            diff.unchanged -= 1;
        }
        diff.tools.sort_by(|a, b| a.name.cmp(&b.name));
        diff
    }

    /// The content of the file.
    pub fn to_json(&self) -> Value {
        let tools = self.tools.iter().map(|tool| &tool.original).chain(&self.built_in);
        object! { VERSION_KEY => VERSION, "tools" => tools.cloned().collect::<Value>() }
    }

    /// The file: indented, with one key or item a line.
    pub fn to_text(&self) -> String {
        format!("{:#}\n", self.to_json())
    }
}

fn canonical_tool(tool: &Tool, prepare: impl Fn(&Value) -> Value) -> Tool {
    let mut copy = tool.clone();
    copy.input_schema = canonical_schema(&prepare(&tool.input_schema));
    copy.output_schema = tool.output_schema.as_ref().map(|schema| canonical_schema(&prepare(schema)));
    copy.annotations = tool.annotations.iter().map(|(key, value)| (key, normalized(value))).collect();
    copy.annotations.sort_keys();
    copy.aliases.sort_unstable();
    copy.aliases.dedup();
    copy.original = copy.to_json();
    if let Some(entry) = copy.original.as_object_mut() {
        entry.extend(mcp_members(tool));
    }
    copy
}

fn standalone(schema: &Value, import: &Import) -> Value {
    let needs_import = || Schema::from_json_schema(schema).is_err();
    let built = Schema::from_json_schema_with(schema, import).ok().filter(|_| needs_import());
    built.and_then(|it| it.to_json_schema(&Export::default()).ok()).unwrap_or_else(|| schema.clone())
}
