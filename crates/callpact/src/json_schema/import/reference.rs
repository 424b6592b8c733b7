//! The state of one import, and following its references.

use hashbrown::{HashMap, HashSet};

use super::documents::{DocumentArena, Documents};
use super::fault::{Result, address, fault, hinted};
use super::resource::{RECURSIVE_ANCHOR, ResourceId, Resources};
use super::{Import, uri};
use crate::check::{likely_meant, quoted};
use crate::json::{Text, Value};
use crate::json_schema::Keyword;
use crate::schema::{Builder, Graph, Node, NodeId};

/// Each scope can copy the whole schema, so their number is what keeps an import linear.
const MOST_SCOPES: usize = 128;

/// Where a schema is being read.
#[derive(Clone, Copy)]
pub(super) struct ImportSite {
    pub(super) resource: ResourceId,
    /// The dynamic scope: 0 for the first resource alone, or a position in `scopes` plus one.
    scope: usize,
}

/// A reference that waits to be followed.
#[derive(Clone, Copy)]
pub(super) struct PendingReference<'a> {
    pub(super) node: NodeId,
    pub(super) keyword: Keyword,
    pub(super) value: &'a Value,
    pub(super) site: ImportSite,
}

struct Referent<'a> {
    schema: &'a Value,
    resource: ResourceId,
    name: Option<Text>,
}

pub(super) struct Importer<'a> {
    pub(super) builder: Builder,
    pub(super) documents: Documents<'a>,
    pub(super) resources: Resources<'a>,
    pub(super) pending: Vec<PendingReference<'a>>,
    /// Nodes whose `contains` comes from a draft in which it evaluates no item.
    pub(super) blind_contains: Vec<NodeId>,
    pub(super) has_unevaluated_items: bool,
    /// The addresses of the properties that say `required: true` or `false` of themselves, as in draft 3.
    pub(super) flagged_properties: HashSet<usize>,
    /// A log of what has been lowered, which moves into `known` only if a reference needs it.
    lowered: Vec<((usize, usize), NodeId)>,
    known: HashMap<(usize, usize), NodeId>,
    /// Each is an outer scope and a resource that adds a dynamic anchor to it.
    scopes: Vec<(usize, ResourceId)>,
    /// Unknown keywords of the first document that references lead into, such as `components`.
    containers: HashSet<Text>,
}

impl<'a> Importer<'a> {
    pub(super) fn new(document: &'a Value, import: &'a Import, arena: &'a DocumentArena) -> Self {
        Self {
            builder: Builder::default(),
            documents: Documents::new(document, import, arena),
            resources: Resources::default(),
            pending: Vec::new(),
            blind_contains: Vec::new(),
            has_unevaluated_items: false,
            flagged_properties: HashSet::new(),
            lowered: Vec::with_capacity(16),
            known: HashMap::default(),
            scopes: Vec::new(),
            containers: HashSet::default(),
        }
    }

    pub(super) fn run(&mut self) -> Result<'a, Graph> {
        let site = ImportSite { resource: self.first_resource()?, scope: 0 };
        let root = self.schema(self.documents.first, site)?;
        let mut next = 0;
        while let Some(&pending) = self.pending.get(next) {
            self.follow(pending)?;
            next += 1;
        }
        if self.has_unevaluated_items {
            self.hide_contains();
        }
        if let Some(notes) =
            (!self.containers.is_empty()).then(|| self.builder[root].notes.as_mut()).flatten()
        {
            notes.extra.retain(|key, _| !self.containers.contains(key));
        }
        let builder = std::mem::take(&mut self.builder);
        builder.finish(root).map_err(|endless| {
            let reference = self.pending.iter().find(|pending| pending.node == endless.node);
            let lowered = self.known.iter().find(|(_, node)| **node == endless.node);
            let around = || lowered.and_then(|((at, _), _)| find_address(self.documents.first, *at));
            let at = reference.map(|it| it.value).or_else(around).unwrap_or(self.documents.first);
            fault(at, endless.to_string())
        })
    }

    /// Puts each old `contains` under a double negation, which keeps its verdict and hides its matches.
    fn hide_contains(&mut self) {
        for id in std::mem::take(&mut self.blind_contains) {
            let mut node = Node::default();
            node.array_mut().contains = self.builder[id].array_mut().contains.take();
            for _ in 0..2 {
                let inner = self.builder.add(std::mem::take(&mut node));
                node.logic_mut().not = Some(inner);
            }
            let hidden = self.builder.add(node);
            self.builder[id].logic_mut().all_of.push(hidden);
        }
    }

    /// The node for `schema`, if it has been lowered at this site and a reference has been followed since.
    #[inline]
    pub(super) fn recall(&self, schema: &Value, site: ImportSite) -> Option<NodeId> {
        if self.known.is_empty() { None } else { self.known.get(&(address(schema), site.scope)).copied() }
    }

    #[inline]
    pub(super) fn remember(&mut self, schema: &Value, site: ImportSite, node: NodeId) {
        self.lowered.push(((address(schema), site.scope), node));
    }

    /// The site after a move into `resource`.
    #[inline]
    pub(super) fn enter(&mut self, site: ImportSite, resource: ResourceId) -> Result<'a, ImportSite> {
        if resource == site.resource {
            return Ok(site);
        }
        self.index()?;
        let mut names = self.resources.all[resource].dynamic_anchors.keys();
        if names.all(|name| self.outermost(site.scope, name).is_some()) {
            return Ok(ImportSite { resource, ..site });
        }
        let position = self.scopes.iter().position(|&it| it == (site.scope, resource)).unwrap_or_else(|| {
            self.scopes.push((site.scope, resource));
            self.scopes.len() - 1
        });
        if position >= MOST_SCOPES {
            let message = format!("`$dynamicAnchor` gives more than {MOST_SCOPES} dynamic scopes");
            return Err(fault(self.resources.all[resource].root, message));
        }
        Ok(ImportSite { resource, scope: position + 1 })
    }

    /// The outermost resource in `scope` that has the dynamic anchor `name`, and the anchor's schema.
    fn outermost(&self, scope: usize, name: &str) -> Option<(ResourceId, &'a Value)> {
        let (outer, resource) = match scope.checked_sub(1) {
            Some(position) => (self.outermost(self.scopes[position].0, name), self.scopes[position].1),
            None => (None, 0),
        };
        outer.or_else(|| Some((resource, *self.resources.all[resource].dynamic_anchors.get(name)?)))
    }

    fn follow(
        &mut self,
        PendingReference { node, keyword, value, site }: PendingReference<'a>,
    ) -> Result<'a, ()> {
        let Referent { schema, resource, name } = self.target(keyword, value, site)?;
        if !matches!(schema, Value::Object(_) | Value::Bool(_)) {
            return Err(fault(value, format!("`{}` leads to a value that is not a schema", keyword.name())));
        }
        let site = self.enter(site, resource)?;
        self.known.extend(self.lowered.drain(..));
        let target = self.schema(schema, site)?;
        if let Some(name) = name.filter(|_| target > NodeId::NEVER) {
            self.builder[target].notes_mut().name.get_or_insert(name);
        }
        let logic = self.builder[node].logic_mut();
        match logic.reference {
            None => logic.reference = Some(target),
            Some(_) => logic.all_of.push(target),
        }
        Ok(())
    }

    fn target(&mut self, keyword: Keyword, via: &'a Value, site: ImportSite) -> Result<'a, Referent<'a>> {
        if via.is_null() {
            let message = format!("`{}` has no value", keyword.name());
            return Err(hinted(via, message, "in YAML, put text that starts with `#` in quotes"));
        }
        let text =
            via.as_str().ok_or_else(|| fault(via, format!("`{}` must be a string", keyword.name())))?;
        let (written, fragment) = text.split_once('#').unwrap_or((text, ""));
        let mut resource = site.resource;
        if !written.is_empty() {
            resource = self.resource_named(written, via, resource)?;
        }
        let fragment = uri::decode(fragment);
        if let Some(pointer) = fragment.strip_prefix('/') {
            return self.point(resource, pointer, via);
        }
        if keyword != Keyword::Ref || !fragment.is_empty() {
            self.index()?;
        }
        let found = &self.resources.all[resource];
        let dynamic = match keyword {
            Keyword::DynamicRef if !fragment.is_empty() => Some(&*fragment),
            Keyword::RecursiveRef => Some(RECURSIVE_ANCHOR),
            _ => None,
        };
        let dynamic = dynamic.filter(|&name| found.dynamic_anchors.contains_key(name));
        let (resource, schema) = match dynamic.and_then(|name| self.outermost(site.scope, name)) {
            Some(outermost) => outermost,
            None if fragment.is_empty() => (resource, found.root),
            None if found.contested.contains(&*fragment) => {
                return Err(fault(via, format!("different schemas have the anchor {}", quoted(&fragment))));
            }
            None => {
                let missing = || fault(via, format!("no schema has the anchor {}", quoted(&fragment)));
                (resource, *found.anchors.get(&*fragment).ok_or_else(missing)?)
            }
        };
        let file = written.rsplit(['/', ':']).next().and_then(|file| file.split('.').next());
        let name = [Some(&*fragment), file].into_iter().flatten().find(|name| !name.is_empty());
        Ok(Referent { schema, resource, name: name.map(Text::from) })
    }

    /// Follows a JSON Pointer, less its first slash, from the root of `resource`.
    fn point(&mut self, mut resource: ResourceId, pointer: &str, via: &'a Value) -> Result<'a, Referent<'a>> {
        let mut schema = self.resources.all[resource].root;
        let (mut name, mut in_definitions) = (None, false);
        for token in pointer.split('/').map(uri::unescape) {
            let next = match schema {
                Value::Array(items) => token.parse().ok().and_then(|index: usize| items.get(index)),
                _ => schema.get(&token),
            };
            if std::ptr::eq(schema, self.documents.first) && Keyword::named(&token).is_none() {
                self.containers.insert(Text::from(&*token));
            }
            schema = next.ok_or_else(|| {
                let message = format!("the reference {via} leads nowhere: there is no {}", quoted(&token));
                let keys = schema.as_object().into_iter().flat_map(|members| members.keys());
                match likely_meant(&token, keys) {
                    Some(near) => hinted(via, message, format!("did you mean {}?", quoted(near))),
                    _ => fault(via, message),
                }
            })?;
            resource = self.resource_at(schema, resource)?;
            name = in_definitions.then(|| Text::from(&*token));
            in_definitions = !in_definitions && matches!(&*token, "$defs" | "definitions" | "schemas");
        }
        Ok(Referent { schema, resource, name })
    }
}

fn find_address(whole: &Value, wanted: usize) -> Option<&Value> {
    let mut open = vec![whole];
    while let Some(value) = open.pop() {
        if address(value) == wanted {
            return Some(value);
        }
        open.extend(value.as_array().unwrap_or_default());
        open.extend(value.as_object().into_iter().flat_map(|members| members.values()));
    }
    None
}
