//! The handle on a schema, and exact validation.

use std::sync::{Arc, OnceLock};

use crate::check::{Input, Run, Walk};
pub(crate) use crate::compiled::Clean;
use crate::compiled::{Guide, Programs};
use crate::json::{Value, utf8, vector};
use crate::mask::{Mask, marked_paths};
use crate::repair::Vocabulary;
use crate::schema::view::{SchemaView, ViewCache};
use crate::schema::{Builder, Graph, NodeId};
use crate::{Accepted, Limits, Outcome, ParseOptions, Refusal};

/// A schema, ready to check values and to parse model output. Clones share one copy.
#[derive(Clone, Debug)]
pub struct Schema {
    shared: Arc<Shared>,
    limits: Limits,
}

#[derive(Debug)]
struct Shared {
    graph: Graph,
    programs: Programs,
    vocabulary: OnceLock<Vocabulary>,
    mask: OnceLock<Option<Mask>>,
    views: OnceLock<ViewCache>,
}

impl From<Graph> for Schema {
    fn from(graph: Graph) -> Self {
        let shared = Shared {
            graph,
            programs: Programs::default(),
            vocabulary: OnceLock::new(),
            mask: OnceLock::new(),
            views: OnceLock::new(),
        };
        Self { shared: Arc::new(shared), limits: Limits::default() }
    }
}

impl Schema {
    /// The nodes.
    #[inline]
    #[doc(hidden)]
    pub fn graph(&self) -> &Graph {
        &self.shared.graph
    }

    /// Every key that the schema declares, gathered on first use.
    pub(crate) fn vocabulary(&self) -> &Vocabulary {
        self.shared.vocabulary.get_or_init(|| Vocabulary::of(self.graph()))
    }

    /// The schema as `parse` reads it, for walking one value.
    #[doc(hidden)]
    pub fn view(&self) -> SchemaView<'_> {
        self.shared.views.get_or_init(|| ViewCache::new(self.graph())).view(self.graph(), self.limits)
    }

    /// The schema after [`Graph::map_nodes`], with the same limits.
    #[doc(hidden)]
    #[must_use]
    pub fn map_nodes(&self, change: impl FnMut(NodeId, &mut Builder)) -> Self {
        Self::from(self.graph().map_nodes(change)).with_limits(self.limits)
    }

    /// The mask for the places that it marks as sensitive, if it marks any.
    #[inline]
    pub fn mask(&self) -> Option<&Mask> {
        // A mask holds its schema, so it gets a copy: this one would never be freed.
        let make = || Mask::new(&Self::from(self.graph().clone()), &[]);
        self.shared.mask.get_or_init(|| (!marked_paths(self).is_empty()).then(make)).as_ref()
    }

    /// The limits on input.
    #[inline]
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The same schema with other limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// One node of this schema, as a schema of its own.
    #[must_use]
    #[doc(hidden)]
    pub fn part(&self, node: NodeId) -> Self {
        let mut builder = Builder::default();
        let root = builder.adopt(self.graph(), node);
        let graph = builder.finish(root).expect("a copy of a graph with no endless loop has none");
        Self::from(graph).with_limits(self.limits)
    }

    /// Checks JSON text exactly. Only a definition's defaults and morphs can change the value.
    pub fn validate<'a>(&self, json: &'a (impl AsRef<[u8]> + ?Sized)) -> Outcome<'a> {
        self.validate_bytes(json.as_ref())
    }

    fn validate_bytes<'a>(&self, json: &'a [u8]) -> Outcome<'a> {
        self.limits.admit(json.len())?;
        vector::prefetch::<2>(json.as_ptr().addr());
        let program = self.shared.programs.for_run(self.graph(), Clean::Valid, json.len());
        if let Some(program) = program {
            program.prefetch();
        }
        let text = utf8(json)?;
        match program.and_then(|program| program.validate(self.graph(), text, &self.limits)) {
            Some(outcome) => outcome,
            None => self.interpret(text),
        }
    }

    #[inline(never)]
    fn interpret<'a>(&self, marked: &'a str) -> Outcome<'a> {
        let text = marked.strip_prefix('\u{feff}').unwrap_or(marked);
        let value = Value::read(marked, self.limits.depth())?;
        Ok(match self.check(&value)? {
            Some(output) => Accepted::new(output, Vec::new()),
            None => Accepted::clean_with(text, value),
        })
    }

    /// Checks a value exactly, and gives the output.
    pub fn validate_value(&self, value: Value) -> Result<Value, Refusal> {
        Ok(self.check(&value)?.unwrap_or(value))
    }

    /// Checks any [`Input`] exactly, and gives the output where it differs from the input.
    pub fn check<I: Input>(&self, input: &I) -> Result<Option<I>, Refusal> {
        self.check_node(self.graph().root(), input)
    }

    /// Whether the value is valid. It builds no errors.
    pub fn allows(&self, input: &impl Input) -> bool {
        self.node_allows(self.graph().root(), input)
    }

    /// [`check`](Self::check) for one node of this schema.
    #[doc(hidden)]
    pub fn check_node<I: Input>(&self, node: NodeId, input: &I) -> Result<Option<I>, Refusal> {
        Run::new(self.graph(), self.limits).check(node, input).map_err(Refusal::new)
    }

    /// [`allows`](Self::allows) for one node of this schema.
    #[doc(hidden)]
    pub fn node_allows(&self, node: NodeId, input: &impl Input) -> bool {
        Run::new(self.graph(), self.limits).verdict(node, input).is_some()
    }

    /// True only if a host's value is valid, and is its own output. False says nothing: ask [`check`](Self::check).
    #[doc(hidden)]
    #[inline]
    pub fn passes_value<'a>(&self, value: impl Walk<'a>) -> bool {
        self.is_clean_value(value, Clean::Valid)
    }

    /// True only if [`parse_value`](Self::parse_value) accepts a host's value with no repair. False says nothing.
    #[doc(hidden)]
    #[inline]
    pub fn fits_value<'a>(&self, value: impl Walk<'a>, options: &ParseOptions) -> bool {
        self.is_clean_value(value, options.clean()) && options.check_own_stop().is_ok()
    }

    #[inline]
    fn is_clean_value<'a>(&self, value: impl Walk<'a>, clean: Clean) -> bool {
        let program = self.shared.programs.for_run(self.graph(), clean, 0);
        program.is_some_and(|program| program.passes_value(self.graph(), value, self.limits))
    }

    /// A guide to the clean parts of `text`, which the single pass has not accepted.
    pub(crate) fn guide<'a>(&'a self, text: &'a str, clean: Clean) -> Option<Guide<'a>> {
        self.shared.programs.ready(clean)?.guide(self.graph(), text, &self.limits)
    }

    /// The fast path, which accepts `text` only if it is strict JSON within the nesting limit, repeats no key and
    /// is `clean`. `None` says nothing: ask the interpreter.
    #[inline]
    pub(crate) fn single_pass<'a>(&self, text: &'a str, clean: Clean) -> Option<Accepted<'a>> {
        let program = self.shared.programs.for_run(self.graph(), clean, text.len())?;
        program.accept(self.graph(), text, &self.limits, clean)
    }
}
