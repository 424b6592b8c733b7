//! From the keywords of one schema to a node.

use super::dialect::{Formats, SchemaDialect};
use super::fault::{ImportFault, Result, address, fault, hinted};
use super::reference::{ImportSite, Importer, PendingReference};
use crate::check::likely_meant;
use crate::json::{Map, Number, Object, Text, Value};
use crate::json_schema::{Draft, Keyword, format};
use crate::schema::{
    Bound, Condition, Contains, Count, Element, KeyRule, Node, NodeId, Pattern, Property, Types, Undeclared,
    with_stack,
};

/// One keyword of a schema, with its value.
#[derive(Clone, Copy)]
struct KeywordEntry<'a> {
    keyword: Keyword,
    value: &'a Value,
    /// The schema that has it.
    schema: &'a Value,
    dialect: SchemaDialect,
}

/// What can be settled only when all of a schema's keywords have been read.
#[derive(Default)]
struct DeferredKeywords<'a> {
    required: Option<KeywordEntry<'a>>,
    references: Vec<KeywordEntry<'a>>,
    nullable: bool,
}

impl<'a> Importer<'a> {
    pub(super) fn schema(&mut self, schema: &'a Value, site: ImportSite) -> Result<'a, NodeId> {
        match schema {
            Value::Object(members) if !members.is_empty() => {
                let resource = self.resource_at(schema, site.resource)?;
                let site = self.enter(site, resource)?;
                match self.recall(schema, site) {
                    Some(node) => Ok(node),
                    None => with_stack(|| self.keywords(schema, members, site)),
                }
            }
            Value::Object(_) | Value::Bool(true) => Ok(NodeId::ANY),
            Value::Bool(false) => Ok(NodeId::NEVER),
            Value::String(text) if Types::named(text).is_some() => {
                Err(hinted(schema, NOT_A_SCHEMA, format!("write {{\"type\": {schema}}}")))
            }
            _ => Err(fault(schema, NOT_A_SCHEMA)),
        }
    }

    fn keywords(&mut self, schema: &'a Value, members: &'a Object, site: ImportSite) -> Result<'a, NodeId> {
        let dialect = self.resources.all[site.resource].dialect;
        let only_refers = dialect.only_refers(schema);
        let (mut node, mut later) = (Node::default(), DeferredKeywords::default());
        for (key, value) in members.entries() {
            let Some(keyword) = Keyword::named(key) else {
                node.notes_mut().extra.push_absent(key.clone(), value.clone());
                continue;
            };
            let hidden = only_refers
                && !matches!(keyword, Keyword::Ref | Keyword::Nullable)
                && (keyword.constrains() || keyword == Keyword::Format);
            if dialect.has(keyword) && !hidden {
                self.keyword(KeywordEntry { keyword, value, schema, dialect }, &mut node, &mut later, site)?;
            }
        }
        if let Some(required) = later.required {
            require(required, &mut node)?;
            if self.documents.import.reads_optional_marks {
                unrequire_marked(schema, &mut node);
            }
        }
        // Other nodes have a say in a null too, so there it takes a union to let one through.
        let wrapped = later.nullable && (node.logic.is_some() || !later.references.is_empty());
        let notes = if wrapped { node.notes.take() } else { None };
        if later.nullable && !wrapped {
            allow_null(&mut node);
        }
        let blind =
            dialect.draft < Draft::V2020 && node.array.as_ref().is_some_and(|it| it.contains.is_some());
        let mut id = self.builder.add(node);
        if blind {
            self.blind_contains.push(id);
        }
        for KeywordEntry { keyword, value, .. } in later.references {
            self.pending.push(PendingReference { node: id, keyword, value, site });
        }
        if wrapped {
            let null = self.builder.add(Node::of(Types::NULL));
            id = self.builder.add(Node { notes, ..Node::any_of(vec![id, null]) });
        }
        self.remember(schema, site, id);
        Ok(id)
    }

    #[inline]
    fn keyword(
        &mut self,
        entry: KeywordEntry<'a>,
        node: &mut Node,
        later: &mut DeferredKeywords<'a>,
        site: ImportSite,
    ) -> Result<'a, ()> {
        use Keyword as K;
        let value = entry.value;
        match entry.keyword {
            K::Type => node.types = entry.types()?,
            K::Nullable => later.nullable = entry.flag()?,
            K::Enum => narrow(node, value.as_array().ok_or_else(|| entry.must_be("a list"))?),
            K::Const => narrow(node, std::slice::from_ref(value)),

            K::Minimum => node.number_mut().raise_min(entry.bound(K::ExclusiveMinimum)?),
            K::Maximum => node.number_mut().lower_max(entry.bound(K::ExclusiveMaximum)?),
            K::ExclusiveMinimum => {
                if let Some(it) = entry.exclusive_bound(K::Minimum)? {
                    node.number_mut().raise_min(it);
                }
            }
            K::ExclusiveMaximum => {
                if let Some(it) = entry.exclusive_bound(K::Maximum)? {
                    node.number_mut().lower_max(it);
                }
            }
            K::MultipleOf => {
                let divisor = value.as_number().filter(|&divisor| *divisor > Number::from(0));
                node.number_mut()
                    .multiple_of
                    .push(divisor.ok_or_else(|| entry.must_be("a number above 0"))?.clone());
            }

            K::MinLength => node.string_mut().length.min = entry.count()?,
            K::MaxLength => node.string_mut().length.max = Some(entry.count()?),
            K::Pattern => node.string_mut().patterns.push(entry.pattern(entry.text()?, value)?),
            K::Format => match (entry.dialect.formats, format(entry.text()?)) {
                (Formats::Known | Formats::Demanded, Some(format)) => node.string_mut().formats.push(format),
                (Formats::Demanded, None) => {
                    return Err(entry.must_be("a known format, as the metaschema asserts it"));
                }
                _ => _ = node.notes_mut().extra.insert("format", value.clone()),
            },

            K::MinItems => node.array_mut().length.min = entry.count()?,
            K::MaxItems => node.array_mut().length.max = Some(entry.count()?),
            K::UniqueItems if entry.flag()? => node.array_mut().unique = true,
            K::PrefixItems => node.array_mut().prefix = self.elements(entry, site)?,
            K::Items if value.as_array().is_none() => node.array_mut().rest = Some(self.schema(value, site)?),
            K::Items => self.old_tuple(entry, node, site)?,
            K::Contains => {
                let count = |keyword| entry.sibling(keyword).map(KeywordEntry::count).transpose();
                let count = Count { min: count(K::MinContains)?.unwrap_or(1), max: count(K::MaxContains)? };
                node.array_mut().contains = Some(Contains { node: self.schema(value, site)?, count });
            }
            K::UnevaluatedItems => {
                self.has_unevaluated_items = true;
                node.array_mut().unevaluated = Some(self.schema(value, site)?);
            }

            K::MinProperties => node.object_mut().size.min = entry.count()?,
            K::MaxProperties => node.object_mut().size.max = Some(entry.count()?),
            // Go writes an empty list or map as null, and PHP an empty map as a list.
            K::Required | K::Properties
                if value.is_null() || value.as_array().is_some_and(<[_]>::is_empty) => {}
            // The object that has this property reads the flag.
            K::Required if self.flagged_properties.contains(&address(entry.schema)) => {}
            K::Required => later.required = Some(entry),
            K::Properties => {
                let members = entry.members()?;
                let mut properties = Map::with_capacity(members.len());
                for (key, inner) in members.entries() {
                    let flag = inner["required"].as_bool();
                    self.flagged_properties.extend(flag.map(|_| address(inner)));
                    let required = flag == Some(true);
                    let property = Property { required, ..Property::optional(self.schema(inner, site)?) };
                    properties.push_absent(key.clone(), property);
                }
                node.object_mut().properties = properties;
            }
            K::PatternProperties => {
                for (source, inner) in entry.members()?.iter() {
                    let mut key = Node::of(Types::STRING);
                    key.string_mut().patterns.push(entry.pattern(source, inner)?);
                    let rule = KeyRule { key: self.builder.add(key), value: self.schema(inner, site)? };
                    node.object_mut().key_rules.push(rule);
                }
            }
            K::AdditionalProperties => {
                node.object_mut().undeclared = match self.schema(value, site)? {
                    NodeId::ANY => Undeclared::Keep,
                    NodeId::NEVER => Undeclared::Closed,
                    other => Undeclared::Match(other),
                };
            }
            K::PropertyNames => node.object_mut().names = Some(self.schema(value, site)?),
            K::Dependencies | K::DependentRequired | K::DependentSchemas => {
                self.dependencies(entry, node, site)?
            }
            K::UnevaluatedProperties => node.object_mut().unevaluated = Some(self.schema(value, site)?),

            K::AllOf => node.logic_mut().all_of = self.branches(entry, site)?,
            K::AnyOf => node.logic_mut().any_of = Some(self.branches(entry, site)?.into()),
            K::OneOf => node.logic_mut().one_of = Some(self.branches(entry, site)?.into()),
            K::Not => node.logic_mut().not = Some(self.schema(value, site)?),
            K::If => {
                let mut part = |keyword| {
                    entry.sibling(keyword).map_or(Ok(NodeId::ANY), |it| self.schema(it.value, site))
                };
                let condition =
                    Condition { test: part(K::If)?, then: part(K::Then)?, otherwise: part(K::Else)? };
                node.logic_mut().condition = Some(condition);
            }
            K::Ref | K::DynamicRef | K::RecursiveRef => later.references.push(entry),

            K::Title => node.notes_mut().title = value.as_str().map(Text::from),
            K::Description => node.notes_mut().description = value.as_str().map(Text::from),
            K::Default => node.notes_mut().default = Some(value.clone()),
            K::Aliases => node.notes_mut().aliases = entry.keys(value)?.cloned().collect(),
            // The rest are read with a sibling, or when a reference needs them.
            _ => {}
        }
        Ok(())
    }

    fn branches(&mut self, entry: KeywordEntry<'a>, site: ImportSite) -> Result<'a, Vec<NodeId>> {
        let schemas = entry.value.as_array().filter(|schemas| !schemas.is_empty());
        let schemas = schemas.ok_or_else(|| entry.must_be("a list of one or more schemas"))?;
        schemas.iter().map(|schema| self.schema(schema, site)).collect()
    }

    fn elements(&mut self, entry: KeywordEntry<'a>, site: ImportSite) -> Result<'a, Vec<Element>> {
        let schemas = entry.value.as_array().ok_or_else(|| entry.must_be("a list of schemas"))?;
        schemas.iter().map(|schema| self.schema(schema, site).map(Element::from)).collect()
    }

    /// A list under `items`, with `additionalItems`.
    fn old_tuple(&mut self, entry: KeywordEntry<'a>, node: &mut Node, site: ImportSite) -> Result<'a, ()> {
        if !entry.dialect.has(Keyword::AdditionalItems) || entry.sibling(Keyword::PrefixItems).is_some() {
            let message = "`items` must be one schema in draft 2020-12";
            return Err(hinted(entry.value, message, "put a tuple's schemas under `prefixItems`"));
        }
        node.array_mut().prefix = self.elements(entry, site)?;
        let rest = entry.sibling(Keyword::AdditionalItems);
        node.array_mut().rest = rest.map(|rest| self.schema(rest.value, site)).transpose()?;
        Ok(())
    }

    fn dependencies(&mut self, entry: KeywordEntry<'a>, node: &mut Node, site: ImportSite) -> Result<'a, ()> {
        for (key, value) in entry.members()?.entries() {
            if let (Keyword::DependentRequired, _) | (Keyword::Dependencies, Value::Array(_)) =
                (entry.keyword, value)
            {
                node.object_mut()
                    .dependent_required
                    .push((key.clone(), entry.keys(value)?.cloned().collect()));
            } else {
                node.object_mut().dependent_schemas.push((key.clone(), self.schema(value, site)?));
            }
        }
        Ok(())
    }
}

const NOT_A_SCHEMA: &str = "expected a schema: an object, true or false";

/// Leaves the node only those of its values that are among `allowed`.
fn narrow(node: &mut Node, allowed: &[Value]) {
    let values: Vec<_> = match &node.values {
        Some(earlier) => allowed.iter().filter(|value| earlier.contains(value)).cloned().collect(),
        None => allowed.to_vec(),
    };
    node.values = Some(Box::new(values.into()));
}

fn allow_null(node: &mut Node) {
    node.types = node.types | Types::NULL;
    if let Some(values) = node.values.as_deref_mut().filter(|values| !values.iter().any(Value::is_null)) {
        *values = values.iter().cloned().chain([Value::Null]).collect::<Vec<_>>().into();
    }
}

fn require<'a>(entry: KeywordEntry<'a>, node: &mut Node) -> Result<'a, ()> {
    if entry.value.as_bool().is_some() {
        let hint = "name the property in the `required` list of the object that has it";
        return Err(hinted(entry.value, "`required` must be a list of strings", hint));
    }
    let rules = node.object_mut();
    let mut others = Map::new();
    for key in entry.keys(entry.value)? {
        let flag = &entry.schema["properties"][key.as_str()]["required"];
        if flag.as_bool() == Some(false) {
            let message = "`required` is false, but the object lists this property as required";
            return Err(hinted(flag, message, "remove one of the two"));
        }
        match rules.properties.get_mut(key) {
            Some(property) => property.required = true,
            None => _ = others.insert(key.clone(), ()),
        }
    }
    rules.also_required = others.into_iter().map(|(key, ())| key).collect();
    Ok(())
}

/// Mastra closes the object, and leaves each marked key no `type` that would refuse a null. In any other schema
/// `x-optional` may mean something else, so `required` holds.
fn unrequire_marked(schema: &Value, node: &mut Node) {
    if schema["additionalProperties"].as_bool() != Some(false) {
        return;
    }
    let is_null = |name: &Value| name.as_str() == Some("null");
    for key in schema["x-optional"].as_array().unwrap_or_default().iter().filter_map(Value::as_str) {
        let types = &schema["properties"][key]["type"];
        let takes_null =
            types.is_null() || is_null(types) || types.as_array().unwrap_or_default().iter().any(is_null);
        if let Some(property) = node.object_mut().properties.get_mut(key).filter(|_| takes_null) {
            property.required = false;
        }
    }
}

impl<'a> KeywordEntry<'a> {
    #[cold]
    fn must_be(self, expected: &str) -> Box<ImportFault<'a>> {
        fault(self.value, format!("`{}` must be {expected}", self.keyword.name()))
    }

    fn sibling(self, keyword: Keyword) -> Option<Self> {
        Some(Self { keyword, value: self.dialect.get(self.schema, keyword)?, ..self })
    }

    fn flag(self) -> Result<'a, bool> {
        self.value.as_bool().ok_or_else(|| self.must_be("true or false"))
    }

    fn text(self) -> Result<'a, &'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("a string"))
    }

    fn members(self) -> Result<'a, &'a Object> {
        self.value.as_object().ok_or_else(|| self.must_be("an object"))
    }

    fn number(self) -> Result<'a, Number> {
        self.value.as_number().cloned().ok_or_else(|| self.must_be("a number"))
    }

    /// A count too large for any value to reach is as good as the largest.
    #[inline]
    fn count(self) -> Result<'a, u64> {
        let huge = |number: &Number| (number.is_integer() && *number > Number::from(0)).then_some(u64::MAX);
        let count = self.value.as_number().and_then(|number| number.to_integer().or_else(|| huge(number)));
        count.ok_or_else(|| self.must_be("a whole number, 0 or more"))
    }

    fn keys(self, list: &'a Value) -> Result<'a, impl Iterator<Item = &'a Text>> {
        let text = |item: &'a Value| if let Value::String(text) = item { Some(text) } else { None };
        let items = list.as_array().filter(|items| items.iter().all(|item| text(item).is_some()));
        let wrong = || Self { value: list, ..self }.must_be("a list of strings");
        Ok(items.ok_or_else(wrong)?.iter().filter_map(text))
    }

    fn pattern(self, source: &str, at: &'a Value) -> Result<'a, Pattern> {
        Pattern::new(source).map_err(|why| {
            fault(at, format!("`{}` has an invalid regular expression: {why}", self.keyword.name()))
        })
    }

    #[inline]
    fn types(self) -> Result<'a, Types> {
        let one = |name: &'a Value| name.as_str().and_then(Types::named).ok_or_else(|| unknown_type(name));
        match self.value {
            Value::Array(names) if names.is_empty() => Err(self.must_be("a type, or a list of one or more")),
            Value::Array(names) => names.iter().try_fold(Types::NONE, |all, name| Ok(all | one(name)?)),
            name => one(name),
        }
    }

    /// `minimum` or `maximum`, which draft 4 makes exclusive with a flag beside it.
    fn bound(self, flag: Keyword) -> Result<'a, Bound> {
        let exclusive = self.sibling(flag).is_some_and(|flag| flag.value.as_bool() == Some(true));
        Ok(Bound { limit: self.number()?, exclusive })
    }

    /// `exclusiveMinimum` or `exclusiveMaximum`; nothing for draft 4's flag, which `bound` reads.
    fn exclusive_bound(self, limit: Keyword) -> Result<'a, Option<Bound>> {
        let is_flag =
            self.dialect.draft == Draft::V4 || self.dialect.lenient && self.value.as_bool().is_some();
        if !is_flag {
            return Ok(Some(Bound { limit: self.number()?, exclusive: true }));
        }
        if self.flag()? && self.sibling(limit).is_none() {
            return Err(self.must_be(&format!("beside `{}` when it is true", limit.name())));
        }
        Ok(None)
    }
}

#[cold]
fn unknown_type(name: &Value) -> Box<ImportFault<'_>> {
    let message = "`type` must be string, number, integer, boolean, object, array or null";
    let lower = name.as_str().map_or_else(|| name.to_string(), str::to_lowercase);
    let meant = match lower.as_str() {
        "float" | "double" => Some("number"),
        "dict" | "map" => Some("object"),
        "list" | "tuple" => Some("array"),
        "" => None,
        _ => {
            let names = || Types::JSON.names().chain(["integer"]);
            names().find(|known| known.starts_with(&lower)).or_else(|| likely_meant(&lower, names()))
        }
    };
    meant.map_or_else(
        || fault(name, message),
        |meant| hinted(name, message, format!("did you mean \"{meant}\"?")),
    )
}
