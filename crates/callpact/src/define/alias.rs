//! Aliases and generics.

use super::definition::Source;
use super::fault::{Built, DefinitionSite, in_backticks};
use super::graph_builder::GraphBuilder;
use super::lower::{DefinitionReader, Frame};
use super::morphs;
use super::relate::Keep;
use super::scope::Alias;
use super::shape::Reshape;
use crate::json::Text;
use crate::schema::{NodeId, Step, with_stack};

/// How many generics may be in the middle of expanding.
const DEEPEST_EXPANSION: usize = 100;

/// A built-in generic.
#[derive(Clone, Copy)]
pub(super) enum Generic {
    Record,
    Partial,
    Required,
    Pick,
    Omit,
    Merge,
    Extract,
    Exclude,
    LiftFrom,
}

impl Generic {
    /// Each one's name and parameters.
    pub(super) const ALL: [(&'static str, &'static [&'static str], Self); 9] = [
        ("Record", &["K", "V"], Self::Record),
        ("Partial", &["O"], Self::Partial),
        ("Required", &["O"], Self::Required),
        ("Pick", &["O", "K"], Self::Pick),
        ("Omit", &["O", "K"], Self::Omit),
        ("Merge", &["A", "B"], Self::Merge),
        ("Extract", &["U", "T"], Self::Extract),
        ("Exclude", &["U", "T"], Self::Exclude),
        ("Array.liftFrom", &["T"], Self::LiftFrom),
    ];

    /// Applies it to as many `arguments` as it has parameters.
    pub(super) fn apply(
        self,
        builder: &mut GraphBuilder,
        arguments: &[NodeId],
        site: DefinitionSite,
    ) -> Built {
        let (first, last) = (arguments[0], arguments[arguments.len() - 1]);
        let operation = move |builder: &mut GraphBuilder| match self {
            Self::Record => builder.record(first, last),
            Self::Partial => builder.reshape(first, &Reshape::Partial),
            Self::Required => builder.reshape(first, &Reshape::Required),
            Self::Pick => {
                builder.key_names(last).and_then(|keys| builder.reshape(first, &Reshape::Pick(keys)))
            }
            Self::Omit => {
                builder.key_names(last).and_then(|keys| builder.reshape(first, &Reshape::Omit(keys)))
            }
            Self::Merge => builder.overlay(first, last, "`Merge`"),
            Self::Extract => builder.select(first, last, Keep::Subtypes),
            Self::Exclude => builder.select(first, last, Keep::Others),
            Self::LiftFrom => {
                let many = builder.array(first);
                let one = builder.followed_by(first, [Step::Convert(&morphs::LIFT)]);
                // An input that fits both is an array already, so here the order does decide.
                Ok(builder.add(crate::schema::Node::any_of(vec![many, one])))
            }
        };
        match self {
            // Only the key must be known by now, since a map may hold itself.
            Self::Record => builder.apply(site, &[first], operation),
            Self::Extract | Self::Exclude => builder.apply_deep(site, arguments, operation),
            _ => builder.apply(site, arguments, operation),
        }
    }
}

impl<'a> DefinitionReader<'a> {
    /// The node of the alias at `position`, given one argument for each of its parameters.
    pub(super) fn alias(
        &mut self,
        position: usize,
        arguments: Vec<NodeId>,
        used_at: DefinitionSite,
    ) -> Built {
        self.at_home(position, |reader, name, alias| reader.instance(name, alias, arguments, used_at))
    }

    /// Runs `read` on the alias at `position`, in the scope that declared it.
    fn at_home<T>(
        &mut self,
        mut position: usize,
        read: impl FnOnce(&mut Self, &'a Text, &'a Alias) -> T,
    ) -> T {
        let user = self.scope;
        let name = &user.aliases.entries()[position].0;
        while let Some((home, at)) = &self.scope.aliases.entries()[position].1.home {
            (self.scope, position) = (&**home, *at);
        }
        let scope = self.scope;
        let result = read(self, name, &scope.aliases.entries()[position].1);
        self.scope = user;
        result
    }

    /// Finds the mistakes in those constraints of a generic that do not depend on its arguments.
    pub(super) fn read_constraints(&mut self, position: usize) -> Built<()> {
        self.at_home(position, |reader, _, alias| {
            let site = DefinitionSite::whole(Source::from(&alias.body).address());
            let is_parameter =
                |word: &str| word == "this" || alias.parameters.iter().any(|(name, _)| name == word);
            for constraint in alias.parameters.iter().filter_map(|(_, constraint)| constraint.as_deref()) {
                if !constraint
                    .split(|it: char| !it.is_alphanumeric() && !"_$-".contains(it))
                    .any(is_parameter)
                {
                    reader.key_expression(constraint, site)?;
                }
            }
            Ok(())
        })
    }

    fn instance(
        &mut self,
        name: &str,
        alias: &'a Alias,
        arguments: Vec<NodeId>,
        used_at: DefinitionSite,
    ) -> Built {
        let body = Source::from(&alias.body);
        let key = (body.address(), arguments);
        if let Some(&known) = self.instances.get(&key) {
            return Ok(known);
        }
        let generic = usize::from(!alias.parameters.is_empty());
        if self.open_generics + generic > DEEPEST_EXPANSION {
            return Err(used_at
                .fault(format!("the generic {} never stops expanding", in_backticks(name)))
                .hint("where it uses itself, pass its parameters on unchanged"));
        }
        let placeholder = self.builder.placeholder();
        self.builder.nodes[placeholder].notes_mut().name = Some(self.instance_name(name, &key.1));
        let parameters = alias.parameters.iter().map(|(name, _)| name.as_str()).zip(key.1.iter().copied());
        let frame = Frame { parameters: parameters.collect(), this: Some(placeholder), ..Frame::default() };
        self.instances.insert(key, placeholder);

        let outer = std::mem::replace(&mut self.frame, frame);
        (self.open_aliases, self.open_generics) = (self.open_aliases + 1, self.open_generics + generic);
        let site = DefinitionSite::whole(body.address());
        let node = with_stack(|| {
            for (at, (parameter, constraint)) in alias.parameters.iter().enumerate() {
                let Some(constraint) = constraint else { continue };
                let both @ [argument, limit] =
                    [self.frame.parameters[at].1, self.key_expression(constraint, site)?];
                let message = format!(
                    "{} of {} must extend {}",
                    in_backticks(parameter),
                    in_backticks(name),
                    in_backticks(constraint.trim())
                );
                self.builder.apply_deep(used_at, &both, move |builder| {
                    if builder.extends(argument, limit)? {
                        Ok(NodeId::ANY)
                    } else {
                        Err(used_at.fault(message))
                    }
                })?;
            }
            self.node(body)
        })?;
        (self.open_aliases, self.open_generics) = (self.open_aliases - 1, self.open_generics - generic);
        self.frame = outer;

        self.builder.fill_placeholder(site, placeholder, node);
        if self.open_aliases == 0 && self.frame.this.is_none() {
            self.builder.settle_all()?;
        }
        Ok(placeholder)
    }

    /// A name such as `Page_Task`, for exports.
    fn instance_name(&self, name: &str, arguments: &[NodeId]) -> Text {
        const LONGEST: usize = 64;
        arguments.iter().fold(name.into(), |whole: Text, &argument| {
            let node = &self.builder.nodes[argument];
            let mut types = node.types.names();
            let own = node.notes.as_ref().and_then(|notes| notes.name.as_deref());
            match own.or_else(|| types.next().filter(|_| types.next().is_none())) {
                Some(part) if whole.len() + part.len() < LONGEST => whole + "_" + part,
                _ => whole,
            }
        })
    }
}
