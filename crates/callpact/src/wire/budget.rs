//! The limits of strict targets.
//!
//! Providers do not follow references when they count. A part that is under `$defs` only because
//! it was repeated is counted here at each use all the same, so that sharing never escapes a budget.

use hashbrown::HashMap;

use super::table::Budget;
use super::write::Written;
use crate::json::{Object, Value};
use crate::schema::with_stack;

/// What the strict tools of one request have used so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spent {
    tools: usize,
    optional: usize,
    unions: usize,
}

/// What a schema holds, with its shared parts in place.
#[derive(Clone, Copy, Default)]
struct Expanded {
    levels: usize,
    optional: usize,
    unions: usize,
}

impl Spent {
    /// Counts a strict schema in, or says which limit it would pass.
    pub(super) fn admit(&mut self, budget: Budget, written: &Written) -> Result<(), String> {
        let within = |count: usize, limit, what| match count > limit {
            true => Err(format!("it would make {count} {what}, and the limit is {limit}")),
            false => Ok(()),
        };
        match budget {
            Budget::None => {}
            Budget::PerSchema { levels, properties, enum_values, text, long_enum } => {
                within(expand(written).levels, levels, "levels of objects")?;
                let mut totals = Totals::default();
                totals.add(&written.schema, long_enum.values);
                within(totals.properties, properties, "properties")?;
                within(totals.enum_values, enum_values, "enum values")?;
                within(totals.text, text, "characters of names and literals")?;
                within(totals.longest_enum, long_enum.text, "characters in one long enum")?;
            }
            Budget::PerRequest { tools, optional, unions, each_schema } => {
                let own = expand(written);
                let after = Self {
                    tools: self.tools + 1,
                    optional: self.optional.saturating_add(own.optional),
                    unions: self.unions.saturating_add(own.unions),
                };
                within(after.tools, tools, "strict tools in the request")?;
                within(after.optional, optional, "optional parameters in the request")?;
                within(after.unions, unions, "parameters with a union type in the request")?;
                within(own.optional, each_schema, "optional parameters in one schema")?;
                within(own.unions, each_schema, "parameters with a union type in one schema")?;
                *self = after;
            }
        }
        Ok(())
    }
}

fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flat_map(Object::iter)
}

/// The schemas directly inside a strict one, but for those of its properties.
fn parts(schema: &Value) -> impl Iterator<Item = &Value> {
    schema["anyOf"].as_array().unwrap_or_default().iter().chain(schema.get("items"))
}

/// The root and each of the author's definitions, taken together.
fn expand(written: &Written) -> Expanded {
    let mut expansion = Expansion { written, known: HashMap::new() };
    let own = members(&written.schema["$defs"]).filter(|(name, _)| !written.shared.contains(*name));
    own.map(|(_, schema)| schema)
        .chain([&written.schema])
        .fold(Expanded::default(), |all, it| all.beside(expansion.of(it)))
}

impl Expanded {
    fn beside(self, other: Self) -> Self {
        Self {
            levels: self.levels.max(other.levels),
            optional: self.optional.saturating_add(other.optional),
            unions: self.unions.saturating_add(other.unions),
        }
    }
}

struct Expansion<'a> {
    written: &'a Written,
    known: HashMap<&'a str, Expanded>,
}

impl<'a> Expansion<'a> {
    /// The name and schema of the shared part that `schema` refers to.
    fn shared(&self, schema: &'a Value) -> Option<(&'a str, &'a Value)> {
        let name = schema["$ref"].as_str()?.strip_prefix("#/$defs/")?;
        self.written.shared.contains(name).then(|| (name, &self.written.schema["$defs"][name]))
    }

    fn of(&mut self, schema: &'a Value) -> Expanded {
        if let Some((name, shared)) = self.shared(schema) {
            let known = self.known.get(name).copied().unwrap_or_else(|| with_stack(|| self.of(shared)));
            self.known.insert(name, known);
            return known;
        }
        let mut all = Expanded::default();
        if let Some(properties) = schema["properties"].as_object() {
            for property in properties.values() {
                let seen = self.shared(property).map_or(property, |(_, shared)| shared);
                let is_union = seen.get("anyOf").is_some() || seen["type"].as_array().is_some();
                all = all
                    .beside(self.of(property))
                    .beside(Expanded { unions: is_union.into(), ..Expanded::default() });
            }
            let optional =
                properties.len().saturating_sub(schema["required"].as_array().map_or(0, <[_]>::len));
            all = all.beside(Expanded { levels: all.levels + 1, optional, unions: 0 });
        }
        parts(schema).fold(all, |all, part| all.beside(self.of(part)))
    }
}

/// What a schema holds as it is written.
#[derive(Default)]
struct Totals {
    properties: usize,
    enum_values: usize,
    text: usize,
    /// The most characters in one enum of many values.
    longest_enum: usize,
}

impl Totals {
    fn add(&mut self, schema: &Value, many_values: usize) {
        let length = |value: &Value| value.as_str().map_or(0, |text| text.chars().count());
        let values = schema["enum"].as_array().unwrap_or_default();
        let text: usize = values.iter().map(length).sum();
        self.properties += members(&schema["properties"]).count();
        self.enum_values += values.len();
        self.text += text + length(&schema["const"]);
        if values.len() > many_values {
            self.longest_enum = self.longest_enum.max(text);
        }
        for (name, inner) in members(&schema["properties"]).chain(members(&schema["$defs"])) {
            self.text += name.chars().count();
            self.add(inner, many_values);
        }
        for part in parts(schema) {
            self.add(part, many_values);
        }
    }
}
