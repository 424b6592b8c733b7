//! The tools that a provider defines and the client runs, such as a shell.
//!
//! The list has no schema for them, so their calls pass unchecked. They are still refused with a reply that
//! did not end well, and they are recorded.

use std::sync::{Arc, LazyLock};

use super::{GuardedTool, Offer, Policy, qualified};
use crate::document::{BuiltInInput, ClientTool, Tool};
use crate::json::{Map, Value};
use crate::json_schema::Import;
use crate::{Schema, object};

/// The built-in tools of a guard.
#[derive(Debug, Default)]
pub(super) struct BuiltInTools {
    by_name: Map<Arc<GuardedTool>>,
    toolsets: Map<Arc<GuardedTool>>,
}

impl BuiltInTools {
    pub(super) fn new(entries: &[Value], policy: &Policy) -> Self {
        let mut all = Self::default();
        for listed in ClientTool::among(entries) {
            let tool = Arc::new(GuardedTool::built_in(offer(&listed, policy), listed.input, policy));
            match listed.input {
                BuiltInInput::Member => all.toolsets.insert(listed.name, tool),
                _ => all.by_name.insert(qualified(listed.namespace, listed.name), tool),
            };
        }
        all
    }

    pub(super) fn find(&self, namespace: Option<&str>, name: &str) -> Option<&Arc<GuardedTool>> {
        let named =
            self.by_name.get(&qualified(namespace, name)).filter(|tool| tool.namespace() == namespace);
        named.or_else(|| self.toolsets.get(namespace?))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<GuardedTool>> {
        self.by_name.values().chain(self.toolsets.values())
    }
}

pub(super) fn offer(listed: &ClientTool, policy: &Policy) -> Offer {
    fn of_types(types: &[&str]) -> Schema {
        let types: Value = types.iter().map(|&name| Value::from(name)).collect();
        Schema::from_json_schema(&object! { "type" => types }).expect("a valid schema")
    }
    static TEXT: LazyLock<Schema> = LazyLock::new(|| of_types(&["string"]));
    static ACTION: LazyLock<Schema> = LazyLock::new(|| of_types(&["object", "array"]));

    let mut tool = Tool::new(listed.name, listed.schema.cloned().unwrap_or_default());
    tool.namespace = listed.namespace.map(Into::into);
    if listed.schema.is_some() {
        return policy.offer(&tool, &Import::new()).unwrap_or_else(|error| Offer::unusable(&tool, error));
    }
    let offer = Offer::unchecked(&tool, "the list gives no schema for it");
    match listed.input {
        BuiltInInput::Text => Offer { schema: TEXT.clone(), ..offer },
        BuiltInInput::Action => Offer { schema: ACTION.clone(), ..offer },
        BuiltInInput::Object | BuiltInInput::Member => offer,
    }
}
