//! Reading the forms of a definition into nodes.

use std::collections::BTreeMap;

use super::Scope;
use super::definition::Source;
use super::fault::{Built, DefinitionSite, did_you_mean, in_backticks};
use super::graph_builder::GraphBuilder;
use crate::json::{Path, Text, Value};
use crate::schema::{Builder, Fill, Node, NodeId, Notes, Step, Types, with_stack};
use crate::{Schema, SchemaError};

/// How deep the parts of one definition or alias may nest.
const DEEPEST: usize = 256;
const OPERATORS: [&str; 9] = ["[]", "?", "|", "&", "|>", "=", "@", "=>", ":"];
const NOTE_KEYS: [&str; 9] =
    ["description", "expected", "actual", "problem", "message", "title", "examples", "deprecated", "aliases"];

/// Which of a scope's aliases to build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aliases {
    Used,
    All,
}

/// Builds `source`, which stands under the key `under` of the document that errors point into.
pub(super) fn build(
    source: Source,
    under: Option<&str>,
    scope: &Scope,
    aliases: Aliases,
) -> Result<Schema, SchemaError> {
    let mut lowering = DefinitionReader {
        builder: GraphBuilder::new(Builder::default()),
        scope,
        frame: Frame::default(),
        instances: BTreeMap::new(),
        arguments: BTreeMap::new(),
        open_aliases: 0,
        open_generics: 0,
    };
    match lowering.root(source, aliases).and_then(|root| lowering.builder.finish(root)) {
        // The copy leaves out the aliases that nothing uses.
        Ok(schema) if !scope.aliases.is_empty() => Ok(schema.part(schema.graph().root())),
        Ok(schema) => Ok(schema),
        Err(fault) => Err(fault.placed(|address| {
            let in_root = source.find(address).map(|path| path.iter().cloned().collect::<Vec<_>>());
            let in_root = in_root.map(|path| under.map(Into::into).into_iter().chain(path).collect::<Path>());
            in_root.or_else(|| scope.find(address))
        })),
    }
}

pub(super) struct DefinitionReader<'a> {
    pub(super) builder: GraphBuilder,
    pub(super) scope: &'a Scope,
    pub(super) frame: Frame<'a>,
    /// The node of each alias, by the address of its body and its arguments.
    pub(super) instances: BTreeMap<(usize, Vec<NodeId>), NodeId>,
    /// The node of each generic's argument, by its text's address and the parameters that it uses.
    pub(super) arguments: BTreeMap<(usize, Vec<NodeId>), NodeId>,
    pub(super) open_aliases: usize,
    pub(super) open_generics: usize,
}

/// What belongs to the one definition or alias that is being read.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub(super) parameters: Vec<(&'a str, NodeId)>,
    /// Each parameter that has been mentioned, in order.
    pub(super) mentioned: Vec<NodeId>,
    pub(super) this: Option<NodeId>,
    pub(super) depth: usize,
}

/// A property's value or a tuple's element.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) node: NodeId,
    pub(super) presence: Presence,
}

#[derive(Clone)]
pub(super) enum Presence {
    Required,
    Optional,
    Default(Box<Fill>),
}

impl From<NodeId> for Member {
    #[inline]
    fn from(node: NodeId) -> Self {
        Self { node, presence: Presence::Required }
    }
}

impl<'a> DefinitionReader<'a> {
    fn root(&mut self, source: Source<'a>, aliases: Aliases) -> Built {
        let site = DefinitionSite::whole(source.address());
        let mut root = self.node(source)?;
        if let Some(this) = self.frame.this.take() {
            self.builder.fill_placeholder(site, this, root);
            root = this;
        }
        if aliases == Aliases::All {
            for (position, alias) in self.scope.aliases.values().enumerate() {
                if alias.parameters.is_empty() {
                    self.alias(position, Vec::new(), site)?;
                } else {
                    self.read_constraints(position)?;
                }
            }
        }
        self.builder.site = site;
        Ok(root)
    }

    /// Accounts for reading `size` bytes or parts. A generic's body can be read any number of times, so that
    /// reading it spends the budget, where reading anything else raises it.
    #[inline]
    pub(super) fn account(&mut self, site: DefinitionSite, size: usize) -> Built<()> {
        self.builder.site = site;
        if self.frame.parameters.is_empty() {
            self.builder.grant(size);
        }
        self.builder.charge(size / 8)
    }

    /// Goes one level down.
    #[inline]
    pub(super) fn descend(&mut self, site: DefinitionSite) -> Built<()> {
        self.frame.depth += 1;
        if self.frame.depth > DEEPEST {
            return Err(site.fault(format!("the definition nests more than {DEEPEST} deep")));
        }
        Ok(())
    }

    /// Reads a definition that can be neither optional nor defaulted.
    pub(super) fn node(&mut self, source: Source<'a>) -> Built {
        match self.member(source)? {
            Member { node, presence: Presence::Required } => Ok(node),
            _ => Err(DefinitionSite::whole(source.address())
                .fault("`?` and `=` apply only to a whole property value or tuple element")
                .hint(r#"put them outermost, as in [["number", "@", "a count"], "=", 3]"#)),
        }
    }

    #[inline(always)]
    pub(super) fn member(&mut self, source: Source<'a>) -> Built<Member> {
        let site = DefinitionSite::whole(source.address());
        if let Some(text) = source.text() {
            return self.expression(text, DefinitionSite { span: Some((0, text.len())), ..site });
        }
        self.descend(site)?;
        let member = with_stack(|| self.compound(source, site))?;
        self.frame.depth -= 1;
        Ok(member)
    }

    fn compound(&mut self, source: Source<'a>, site: DefinitionSite) -> Built<Member> {
        if let Some(members) = source.members() {
            return self.object(members, site).map(Member::from);
        }
        match (source.items(), source) {
            (Some(items), _) => self.array_form(&items, site),
            (_, Source::Schema(schema)) => self.embed(schema, site).map(Member::from),
            (_, Source::Json(value)) => Err(site
                .fault(format!("a bare {} is not a definition", in_backticks(&value.to_string())))
                .hint(format!("for that value, write it in quotes: \"{value}\""))),
            _ => Err(site.fault("a callback is not a definition").hint("put it after `=>`, `:` or `=`")),
        }
    }

    pub(super) fn embed(&mut self, schema: &Schema, site: DefinitionSite) -> Built {
        self.account(site, schema.graph().size())?;
        Ok(self.builder.adopt(schema))
    }

    fn array_form(&mut self, items: &[Source<'a>], site: DefinitionSite) -> Built<Member> {
        self.account(site, items.len())?;
        let word = |at: usize| items.get(at).and_then(|item| item.text());
        let node = match (word(0), word(1).filter(|word| OPERATORS.contains(word)), items) {
            (Some("==="), _, [_, values @ ..]) => {
                let values = values.iter().map(|&value| data(value)).collect::<Built<_>>()?;
                self.builder.literals(values)
            }
            (Some("keyof"), None, &[_, object]) => {
                let object = self.node(object)?;
                self.builder.apply(site, &[object], move |builder| builder.keyof(object))?
            }
            (_, Some("[]"), &[item, _]) => {
                let item = self.node(item)?;
                self.builder.array(item)
            }
            (_, Some("?"), &[value, _]) => {
                return Ok(Member { node: self.node(value)?, presence: Presence::Optional });
            }
            (_, Some("="), &[value, _, default]) => {
                let node = self.node(value)?;
                let fill = if let Source::Host(it) = default {
                    Fill::Factory(it.clone())
                } else {
                    Fill::Value(data(default)?)
                };
                return Ok(self.defaulted(node, fill, DefinitionSite::whole(default.address())));
            }
            (_, Some(operator @ ("[]" | "?")), _) => {
                return Err(site.fault(format!("nothing may follow `{operator}` in this form")));
            }
            (_, Some(operator), &[left, _, right]) => self.infix(left, operator, right, site)?,
            (_, Some(operator), _) => {
                return Err(site
                    .fault(format!("`{operator}` takes one operand on each side"))
                    .hint(r#"nest for more, as in [A, "|", [B, "|", C]]"#));
            }
            _ => self.tuple(items, site)?,
        };
        Ok(node.into())
    }

    pub(super) fn defaulted(&mut self, node: NodeId, fill: Fill, site: DefinitionSite) -> Member {
        self.builder.site = site;
        self.builder.require_fit(node, Some(&fill));
        Member { node, presence: Presence::Default(Box::new(fill)) }
    }

    fn infix(&mut self, left: Source<'a>, operator: &str, right: Source<'a>, site: DefinitionSite) -> Built {
        let left = self.node(left)?;
        match (operator, right) {
            ("@", _) => {
                let mut node = self.builder.extension(left);
                annotate(node.notes_mut(), right)?;
                let node = self.builder.add(node);
                self.builder.apply(site, &[left], move |_| Ok(node))
            }
            ("=>" | ":", Source::Host(host)) => {
                let step = Step::Host(host.clone());
                self.builder.apply(site, &[left], move |builder| Ok(builder.followed_by(left, [step])))
            }
            ("=>" | ":", _) => {
                Err(site.fault(format!("`{operator}` takes a function, which JSON cannot hold")))
            }
            _ => {
                let both @ [_, right] = [left, self.node(right)?];
                match operator {
                    "|" => self.builder.apply(site, &both, move |builder| builder.union(&both)),
                    "&" => self.builder.apply(site, &both, move |builder| builder.intersect(left, right)),
                    _ => self.builder.apply(site, &both, move |builder| builder.pipe(left, right)),
                }
            }
        }
    }
}

impl GraphBuilder {
    pub(super) fn array(&mut self, item: NodeId) -> NodeId {
        // The shared `never` ends a tuple, whose length is then at fault. In `never[]`, each item is.
        let item = if item == NodeId::NEVER { self.add(Node::of(Types::NONE)) } else { item };
        let mut node = Node::of(Types::ARRAY);
        node.array_mut().rest = Some(item).filter(|&item| item != NodeId::ANY);
        self.add(node)
    }
}

fn data(source: Source) -> Built<Value> {
    source.data().ok_or_else(|| {
        DefinitionSite::whole(source.address()).fault("expected data, not a schema or a callback")
    })
}

/// Sets a description, which also says in errors what was expected.
pub(super) fn describe(notes: &mut Notes, text: &str) {
    notes.description = Some(text.into());
    notes.wording.get_or_insert_default().expected = Some(text.into());
}

pub(super) fn annotate(notes: &mut Notes, source: Source) -> Built<()> {
    let fault = |source: Source, message: String| DefinitionSite::whole(source.address()).fault(message);
    let text =
        |source: Source| source.text().map(Text::from).ok_or_else(|| fault(source, "expected text".into()));
    let Some(members) = source.members() else { return text(source).map(|text| describe(notes, &text)) };
    // The description goes first, so that `expected` overrides it wherever that stands.
    let mut members: Vec<_> = members.map(|(key, value)| (key.as_str(), value)).collect();
    members.sort_by_key(|&(key, _)| key != "description");
    for (key, value) in members {
        match key {
            "description" => describe(notes, &text(value)?),
            "expected" => notes.wording.get_or_insert_default().expected = Some(text(value)?),
            "actual" => notes.wording.get_or_insert_default().actual = Some(text(value)?),
            "problem" => notes.wording.get_or_insert_default().problem = Some(text(value)?),
            "message" => notes.wording.get_or_insert_default().message = Some(text(value)?),
            "title" => notes.title = Some(text(value)?),
            "aliases" | "examples" if value.items().is_none() => {
                return Err(fault(value, "expected a list".into()));
            }
            "aliases" => {
                notes.aliases = value.items().into_iter().flatten().map(text).collect::<Built<_>>()?
            }
            "deprecated" if !matches!(value, Source::Json(Value::Bool(_))) => {
                return Err(fault(value, "expected true or false".into()));
            }
            "examples" | "deprecated" => _ = notes.extra.insert(key, data(value)?),
            _ => {
                let hint = did_you_mean(key, NOTE_KEYS)
                    .unwrap_or_else(|| format!("use {}", crate::check::list(NOTE_KEYS)));
                return Err(fault(value, format!("`@` has no setting {}", in_backticks(key))).hint(hint));
            }
        }
    }
    Ok(())
}
