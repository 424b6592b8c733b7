//! Schema resources: the parts of documents that have their own address, anchors and dialect.

use hashbrown::{HashMap, HashSet};

use super::dialect::{Formats, SchemaDialect};
use super::documents::DocumentId;
use super::fault::{Result, address, fault, hinted};
use super::reference::Importer;
use super::uri;
use crate::check::quoted;
use crate::json::Value;
use crate::json_schema::draft::without_scheme;
use crate::json_schema::keyword::Holds;
use crate::json_schema::{Draft, Keyword};
use crate::schema::with_stack;

/// The name under which `$recursiveAnchor` is kept among the dynamic anchors.
pub(super) const RECURSIVE_ANCHOR: &str = "";
/// How many metaschemas may stand between a schema and an official draft.
const METASCHEMA_CHAIN: usize = 8;

pub(super) type ResourceId = usize;

pub(super) struct Resource<'a> {
    pub(super) root: &'a Value,
    pub(super) dialect: SchemaDialect,
    pub(super) document: DocumentId,
    parent: Option<ResourceId>,
    /// Its `$id` as written, without a fragment.
    id: &'a str,
    uri: Option<String>,
    /// Filled by [`Importer::index`].
    pub(super) anchors: HashMap<&'a str, &'a Value>,
    pub(super) dynamic_anchors: HashMap<&'a str, &'a Value>,
    /// Anchors that different schemas claim. Generators do repeat them, so only a use is an error.
    pub(super) contested: HashSet<&'a str>,
}

#[derive(Default)]
pub(super) struct Resources<'a> {
    pub(super) all: Vec<Resource<'a>>,
    by_root: HashMap<usize, ResourceId>,
    by_uri: HashMap<String, ResourceId>,
    /// Addresses that different schemas of one document claim.
    contested: HashSet<String>,
    /// How many of `all` have been indexed.
    indexed: usize,
}

fn is_same(first: &Value, second: &Value) -> bool {
    std::ptr::eq(first, second) || first == second
}

impl<'a> Importer<'a> {
    /// Adds the resource that is the whole of the first document.
    pub(super) fn first_resource(&mut self) -> Result<'a, ResourceId> {
        let dialect = SchemaDialect::new(self.documents.import.draft, self.chosen_formats());
        self.add_resource(self.documents.first, dialect, None, None)
    }

    fn chosen_formats(&self) -> Formats {
        if self.documents.import.ignore_formats { Formats::Ignored } else { Formats::Known }
    }

    fn add_resource(
        &mut self,
        root: &'a Value,
        inherited: SchemaDialect,
        document: DocumentId,
        parent: Option<ResourceId>,
    ) -> Result<'a, ResourceId> {
        let dialect = self.dialect_of(root, document, METASCHEMA_CHAIN)?.unwrap_or(inherited);
        let id = if parent.is_some() { inherited } else { dialect }.identifier(root).map_or("", |(id, _)| id);
        let (anchors, dynamic_anchors, contested) = Default::default();
        let all = &mut self.resources.all;
        all.push(Resource {
            root,
            dialect,
            document,
            parent,
            id,
            uri: None,
            anchors,
            dynamic_anchors,
            contested,
        });
        if all.len() > 1 {
            self.resources.by_root.insert(address(root), all.len() - 1);
        }
        Ok(all.len() - 1)
    }

    /// The dialect that the `$schema` of `schema` names.
    fn dialect_of(
        &mut self,
        schema: &'a Value,
        from: DocumentId,
        chain: usize,
    ) -> Result<'a, Option<SchemaDialect>> {
        let Some(declared) = schema.get("$schema") else { return Ok(None) };
        let written = declared.as_str().ok_or_else(|| fault(declared, "`$schema` must be a string"))?;
        if let Some(draft) = Draft::of_uri(written) {
            return Ok(Some(SchemaDialect::new(Some(draft), self.chosen_formats())));
        }
        let written = written.strip_suffix('#').unwrap_or(written);
        let opened =
            uri::join("", written).and_then(|uri| self.documents.open(&uri, written, declared, from).ok());
        let Some(document) = opened.filter(|_| chain > 0) else {
            if self.documents.import.draft.is_some()
                || without_scheme(written) == Some("json-schema.org/schema")
            {
                return Ok(None);
            }
            let message = format!("`$schema` names a dialect that is not supported: {}", quoted(written));
            return Err(hinted(
                declared,
                message,
                "name draft 4, 6, 7, 2019-09 or 2020-12, or leave `$schema` out",
            ));
        };
        let metaschema = self.documents.outside[document].value;
        let draft =
            self.dialect_of(metaschema, Some(document), chain - 1)?.map_or(Draft::V2020, |it| it.draft);
        let dialect = SchemaDialect::new(Some(draft), self.chosen_formats());
        dialect.get(metaschema, Keyword::Vocabulary).map_or(Ok(dialect), |it| dialect.narrowed(it)).map(Some)
    }

    /// The resource that `schema` belongs to, given the one around it.
    #[inline]
    pub(super) fn resource_at(&mut self, schema: &'a Value, around: ResourceId) -> Result<'a, ResourceId> {
        let Resource { root, dialect, document, .. } = self.resources.all[around];
        if dialect.identifier(schema).is_none_or(|(id, _)| id.is_empty()) || std::ptr::eq(root, schema) {
            return Ok(around);
        }
        match self.resources.by_root.get(&address(schema)) {
            Some(&known) => Ok(known),
            None => self.add_resource(schema, dialect, document, Some(around)),
        }
    }

    /// Finds the addresses and anchors of every resource so far, and of those inside them.
    pub(super) fn index(&mut self) -> Result<'a, ()> {
        while let Some(resource) = self.resources.all.get(self.resources.indexed) {
            let (position, root) = (self.resources.indexed, resource.root);
            let base = match resource.parent {
                Some(parent) => self.resources.all[parent].uri.as_deref().unwrap_or_default(),
                None => resource.document.map_or("", |document| &self.documents.outside[document].uri),
            };
            let uri = uri::join(base, resource.id).unwrap_or_else(|| resource.id.into());
            let first = &self.resources.all[*self.resources.by_uri.entry(uri.clone()).or_insert(position)];
            if first.document == resource.document && !is_same(first.root, root) {
                self.resources.contested.insert(uri.clone());
            }
            self.resources.all[position].uri = Some(uri);
            self.resources.indexed += 1;
            self.index_schema(root, position)?;
        }
        Ok(())
    }

    fn index_schema(&mut self, schema: &'a Value, around: ResourceId) -> Result<'a, ()> {
        let Some(members) = schema.as_object() else { return Ok(()) };
        if self.resource_at(schema, around)? != around {
            return Ok(());
        }
        let resource = &mut self.resources.all[around];
        let dialect = resource.dialect;
        let name = |keyword| dialect.get(schema, keyword).and_then(Value::as_str);
        let fragment = dialect.identifier(schema).map(|(_, fragment)| fragment);
        for anchor in [fragment, name(Keyword::Anchor), name(Keyword::DynamicAnchor)].into_iter().flatten() {
            if !is_same(resource.anchors.entry(anchor).or_insert(schema), schema) {
                resource.contested.insert(anchor);
            }
        }
        let recursive = dialect.get(schema, Keyword::RecursiveAnchor) == Some(&Value::Bool(true))
            && std::ptr::eq(schema, resource.root);
        for anchor in name(Keyword::DynamicAnchor).into_iter().chain(recursive.then_some(RECURSIVE_ANCHOR)) {
            resource.dynamic_anchors.entry(anchor).or_insert(schema);
        }
        for (key, value) in members.iter() {
            let holds =
                Keyword::named(key).filter(|&it| dialect.has(it)).map_or(Holds::Plain, Keyword::holds);
            let mut visit = |inner| with_stack(|| self.index_schema(inner, around));
            match (holds, value) {
                (Holds::Direct, Value::Array(items)) => {
                    for item in items {
                        visit(item)?;
                    }
                }
                (Holds::Direct, _) => visit(value)?,
                (Holds::ByName, Value::Object(named)) => {
                    for member in named.values() {
                        visit(member)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The resource at the address `written`, which the reference `via` in `from` holds.
    pub(super) fn resource_named(
        &mut self,
        written: &str,
        via: &'a Value,
        from: ResourceId,
    ) -> Result<'a, ResourceId> {
        self.index()?;
        let Resource { dialect, document, uri: ref base, .. } = self.resources.all[from];
        let uri = uri::join(base.as_deref().unwrap_or_default(), written).ok_or_else(|| {
            fault(via, format!("{} is not a URI that can be resolved here", quoted(written)))
        })?;
        if self.resources.contested.contains(&uri) {
            return Err(fault(via, format!("different schemas have the `$id` {}", quoted(&uri))));
        }
        if let Some(&known) = self.resources.by_uri.get(&uri) {
            return Ok(known);
        }
        let opened = self.documents.open(&uri, written, via, document)?;
        let root = self.documents.outside[opened].value;
        let resource = match self.resources.by_root.get(&address(root)) {
            Some(&known) => known,
            None => self.add_resource(root, dialect, Some(opened), None)?,
        };
        self.resources.by_uri.insert(uri, resource);
        Ok(resource)
    }
}
