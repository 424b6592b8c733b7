//! Named definitions, and the words that a binding adds to the language.

use std::fmt::Debug;
use std::sync::Arc;

use super::cursor::is_name;
use super::definition::Source;
use super::fault::{DefinitionSite, in_backticks};
use super::lower::{Aliases, build};
use super::{Comparator, Definition};
use crate::json::{Map, Path, Text, Value};
use crate::schema::{Host, Undeclared};
use crate::{Schema, SchemaError};

/// Aliases that may refer to each other in any order.
///
/// An error inside an alias has a path that starts with `scope` and the alias's key.
///
/// ```
/// use callpact::{Scope, definition};
///
/// let scope = Scope::new(definition!({
///     "#Id": "number.integer > 0",
///     "Task": { id: "Id", "subtasks?": "Task[]" },
///     "Page<t>": { items: "t[]", more: "boolean" },
/// }))?;
/// let tasks = scope.define("Page<Task>")?;
/// assert!(tasks.validate(r#"{"items":[{"id":1,"subtasks":[{"id":2}]}],"more":false}"#).is_ok());
/// # Ok::<(), callpact::SchemaError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub(super) aliases: Map<Alias>,
    pub(super) dialect: Option<Arc<dyn Dialect>>,
    /// The policy of each object that states none.
    pub(super) undeclared: Undeclared,
}

/// What a binding adds to the language for values that JSON has no form for.
///
/// Such a schema is usually a node of [`Types::FOREIGN`](crate::schema::Types::FOREIGN) with a host
/// step: see [`Schema::foreign`].
pub trait Dialect: Debug + Send + Sync {
    /// The schema for a keyword (`Date`) or for a literal as it is written (`10n`, `d'2030-01-01'`,
    /// `x/re/`). An alias hides it, and it hides a built-in keyword.
    fn word(&self, word: &str) -> Option<Schema>;

    /// The values that compare so with a literal, as in `Date > d'2030-01-01'` or `Date > 0`.
    fn bound(&self, _comparator: Comparator, _literal: &str) -> Option<Schema> {
        None
    }

    /// The factory for a default that JSON has no form for, as in `bigint = 10n`.
    fn default(&self, _literal: &str) -> Option<Arc<dyn Host>> {
        None
    }
}

#[derive(Clone, Debug)]
pub(super) struct Alias {
    key: Text,
    /// Each parameter's name and the expression that it must extend.
    pub(super) parameters: Vec<(Text, Option<Text>)>,
    pub(super) body: Definition,
    /// For a generic of another scope: that scope, whose names its body uses, and its position there.
    pub(super) home: Option<(Arc<Scope>, usize)>,
}

impl Scope {
    pub(super) const EMPTY: Self =
        Self { aliases: Map::new(), dialect: None, undeclared: Undeclared::Unstated };

    /// A scope from an object of aliases. Nothing is built until it is used.
    pub fn new(aliases: impl Into<Definition>) -> Result<Self, SchemaError> {
        match aliases.into() {
            Definition::Json(Value::Object(members)) => {
                members.into_iter().try_fold(Self::EMPTY, |scope, (key, body)| scope.with(&key, body))
            }
            Definition::Object(members) => {
                members.into_iter().try_fold(Self::EMPTY, |scope, (key, body)| scope.with(&key, body))
            }
            _ => Err(SchemaError::new(Path::root().join("scope"), "a scope must be an object of aliases")),
        }
    }

    /// Adds an alias. `key` is `Name`, `#Private` or `Generic<a, b extends string>`.
    ///
    /// The key `+` sets the policy for undeclared keys of each object that is written in the scope and states none.
    pub fn with(mut self, key: &str, definition: impl Into<Definition>) -> Result<Self, SchemaError> {
        let fault = |message: String| SchemaError::new(place(key), message);
        let body = definition.into();
        if key == "+" {
            let policy = super::object::policy(Source::from(&body), DefinitionSite::default());
            self.undeclared = policy.map_err(|fault| fault.placed(|_| Some(place(key))))?;
            return Ok(self);
        }
        let signature = key.strip_prefix('#').unwrap_or(key).trim();
        let (name, parameters) = match signature.strip_suffix('>').and_then(|open| open.split_once('<')) {
            Some((name, list)) => (name.trim(), parameters(list).map_err(fault)?),
            None => (signature, Vec::new()),
        };
        self.declare(name, Alias { key: key.into(), parameters, body, home: None })
    }

    /// Adds the generic `name` of the scope `home` under `key`, which is `Name` or `#Private`. Its body goes on using
    /// the aliases of `home`.
    pub fn with_generic(
        self,
        key: &str,
        home: impl Into<Arc<Self>>,
        name: &str,
    ) -> Result<Self, SchemaError> {
        let home = home.into();
        let Some(position) = home.aliases.position(name) else {
            return Err(SchemaError::new(
                place(key),
                format!("the other scope has no {}", in_backticks(name)),
            ));
        };
        let parameters = home.aliases.entries()[position].1.parameters.clone();
        let alias =
            Alias { key: key.into(), parameters, body: Value::Null.into(), home: Some((home, position)) };
        self.declare(key.strip_prefix('#').unwrap_or(key), alias)
    }

    fn declare(mut self, name: &str, alias: Alias) -> Result<Self, SchemaError> {
        let key = alias.key.clone();
        let fault = |message: String| SchemaError::new(place(&key), message);
        if !is_name(name) {
            return Err(fault(format!("{} cannot be the name of an alias", in_backticks(name)))
                .with_hint("use letters, digits and `_`, and start with a letter"));
        }
        if self.aliases.insert(name, alias).is_some() {
            return Err(fault(format!("the alias {} is declared twice", in_backticks(name))));
        }
        Ok(self)
    }

    /// Adds what another scope exported, reached as `name.member`. Its `root` answers to `name` too.
    pub fn with_module(self, name: &str, module: &Map<Schema>) -> Result<Self, SchemaError> {
        let root = module.get("root").map(|schema| (name.to_owned(), schema));
        let members = module.iter().map(|(member, schema)| (format!("{name}.{member}"), schema));
        members.chain(root).try_fold(self, |scope, (key, schema)| scope.with(&key, schema))
    }

    /// The same scope, with a binding's own words.
    #[must_use]
    pub fn with_dialect(self, dialect: Arc<dyn Dialect>) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Builds a definition that may use the aliases.
    pub fn define(&self, definition: impl Into<Definition>) -> Result<Schema, SchemaError> {
        self.build(&definition.into())
    }

    /// [`define`](Self::define) for a definition that the caller keeps.
    pub fn build(&self, definition: &Definition) -> Result<Schema, SchemaError> {
        build(definition.into(), None, self, Aliases::Used)
    }

    /// Builds every alias that is not generic, and gives the public ones by name.
    pub fn export(&self) -> Result<Map<Schema>, SchemaError> {
        let public =
            self.aliases.iter().filter(|(_, it)| it.parameters.is_empty() && !it.key.starts_with('#'));
        let names: Vec<_> = public.map(|(name, _)| name).collect();
        let all = build(
            Source::Json(&names.iter().map(|name| format!("({name})")).collect()),
            None,
            self,
            Aliases::All,
        )?;
        let graph = all.graph();
        let elements = graph[graph.root()].array.iter().flat_map(|rules| &rules.prefix);
        Ok(names.into_iter().zip(elements).map(|(name, element)| (name, all.part(element.node))).collect())
    }

    /// Whether it adds no name to the language.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.aliases.is_empty() && self.dialect.is_none()
    }

    /// The path of the part of an alias that is at `address`.
    pub(super) fn find(&self, address: usize) -> Option<Path> {
        self.aliases.values().find_map(|alias| {
            if let Some((home, _)) = &alias.home {
                return home.find(address);
            }
            let inner = Source::from(&alias.body).find(address)?;
            Some(place(&alias.key).iter().chain(inner.iter()).cloned().collect())
        })
    }
}

fn place(key: &str) -> Path {
    ["scope", key].into_iter().collect()
}

fn parameters(list: &str) -> Result<Vec<(Text, Option<Text>)>, String> {
    let mut parameters = Map::new();
    let mut rest = list;
    loop {
        let (one, more) = rest.split_at(super::cursor::top_level_comma(rest).unwrap_or(rest.len()));
        let (name, constraint) = match one.trim().split_once(char::is_whitespace) {
            Some((name, tail)) => match tail.trim_start().strip_prefix("extends") {
                Some(constraint) => (name, Some(constraint.into())),
                None => return Err(format!("expected `extends` or a comma after {}", in_backticks(name))),
            },
            None => (one.trim(), None),
        };
        if !is_name(name) || parameters.insert(name, constraint).is_some() {
            return Err(format!("each parameter needs a name of its own (was {})", in_backticks(name)));
        }
        match more.strip_prefix(',') {
            Some(more) => rest = more,
            None => return Ok(parameters.into_iter().collect()),
        }
    }
}
