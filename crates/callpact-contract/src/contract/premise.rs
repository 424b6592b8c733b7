//! What a verdict on a masked value takes on trust.
//!
//! A schema, a step or a rule that needs a masked value cannot be run again. It was run on the real
//! value when the call was recorded, and that still holds while it stays as it was. So each is noted
//! as a premise, with a digest of its definition. The ledger stores the digests, and a replay
//! compares them with today's.

use std::fmt::Write;
use std::sync::OnceLock;

use callpact::json::Segment;
use callpact::mask::{masked_paths, members};
use callpact::schema::view::{SchemaView, Shape};
use callpact::schema::{Builder, Graph, Node, NodeId, Step as SchemaStep, Types};
use callpact::{Path, Schema, Value};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::{Objects, inclusion};
use sha2::{Digest, Sha256};

use super::mask::MaskMode;
use super::{Action, Contract, Part, Pointer, Route, RuleKind, SchemaEditor, Step, Unjudged, Version};

/// One thing that a verdict on a masked value takes on trust.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Premise {
    /// What it is called in reports and in the ledger, such as ``invariant `odd` ``.
    pub name: String,
    /// A digest of its definition. A program's own function has none, as nothing shows when it changes.
    pub digest: Option<String>,
    /// What it is about.
    pub subject: Subject,
}

/// What a [`Premise`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// What is masked fits the schema of `version`.
    Schema {
        /// The version.
        version: u32,
        /// The version from which the value came there, if it did not start there.
        from: Option<u32>,
        /// The places whose rules depend on what is masked.
        places: Vec<Pointer>,
    },
    /// The steps so far take each masked value where they took it before.
    Route,
    /// A step, an invariant or a decision that needs a masked value does what it did before.
    Rule,
    /// A result that is stored masked, though no masked value went into it, is what it was before.
    Result,
}

/// A short hash of `text`, which is the same in every release.
#[doc(hidden)]
pub fn digest_of(text: &str) -> String {
    let mut first = [0; 16];
    first[6..].copy_from_slice(&Sha256::digest(text)[..10]);
    format!("{:020x}", u128::from_be_bytes(first))
}

/// How one value's masks are treated, and what they have kept from being judged.
pub(super) struct MaskTrace {
    pub(super) mode: MaskMode,
    pub(super) unjudged: Vec<Unjudged>,
    pub(super) premises: Vec<Premise>,
    /// The definitions of the steps that have moved or needed a mask so far.
    route: String,
}

impl MaskTrace {
    pub(super) const fn new(mode: MaskMode) -> Self {
        Self { mode, unjudged: Vec::new(), premises: Vec::new(), route: String::new() }
    }

    /// The places of the masks in `value`, if they stand for hidden values.
    pub(super) fn masks_in(&self, value: &Value) -> Vec<Path> {
        if self.mode == MaskMode::Honoured { masked_paths(value) } else { Vec::new() }
    }

    /// Notes a rule that needs a masked value. `source` is its expression, unless it is a function.
    pub(super) fn note_rule(&mut self, kind: RuleKind, name: &str, source: Option<&str>) {
        let rule = Unjudged { kind, name: name.into() };
        // Steps of different versions may share a name.
        let earlier = self.unjudged.iter().filter(|other| **other == rule).count();
        self.premises.push(Premise {
            name: if earlier == 0 { rule.to_string() } else { format!("{rule} ({})", earlier + 1) },
            digest: source.map(|source| digest_of(&format!("{}{}", self.route, source.trim()))),
            subject: Subject::Rule,
        });
        self.unjudged.push(rule);
    }

    /// Notes a step that has moved, made or removed a mask, or that `needs` what one hides.
    pub(super) fn note_step(&mut self, step: &Step, needs: bool) {
        _ = writeln!(self.route, "{}", definition(step));
        if needs {
            let is_function = matches!(step.action, Action::Call(_));
            self.note_rule(RuleKind::Step, &step.name, Some("").filter(|_| !is_function));
        }
    }

    pub(super) fn note_route(&mut self, to: &Version) {
        let (name, digest) = (format!("the steps to version {}", to.number), Some(digest_of(&self.route)));
        self.premises.push(Premise { name, digest, subject: Subject::Route });
    }

    /// Notes that the masks in `value` were taken for valid in `version`.
    pub(super) fn note_schema(&mut self, version: &Version, from: Option<&Version>, value: &Value) {
        let masks = self.masks_in(value);
        if masks.is_empty() {
            return;
        }
        let view = version.rules().view();
        let mut rules: Vec<_> = masks.iter().map(|path| governing(&view, path)).collect();
        rules.sort_by(|(one, a), (other, b)| one.cmp(other).then(a.id.cmp(&b.id)));
        rules.dedup_by(|(one, a), (other, b)| one == other && a.id == b.id);
        let mut lines = Some(Vec::new());
        for (place, node) in
            rules.iter().flat_map(|(place, shape)| shape.roots.iter().map(move |it| (place, it)))
        {
            match (&mut lines, version.node_digest(view.graph(), *node)) {
                (Some(lines), Some(digest)) => lines.push(format!("{place} {digest}")),
                _ => lines = None,
            }
        }
        let digest = lines.map(|mut lines| {
            lines.sort_unstable();
            lines.dedup();
            digest_of(&lines.join("\n"))
        });
        let ruled = rules.into_iter().filter(|(_, shape)| !shape.is_free);
        let (places, from) = (ruled.map(|(place, _)| place).collect(), from.map(Version::number));
        self.premises.push(Premise {
            name: format!("the schema of version {}", version.number),
            digest,
            subject: Subject::Schema { version: version.number, from, places },
        });
    }
}

/// All that decides what a step does, in words that stay the same in every release.
fn definition(step: &Step) -> String {
    let json = |value: &Option<Value>| value.as_ref().map_or("-".into(), Value::to_string);
    let action = match &step.action {
        Action::Move { from, .. } => format!("move {}", step.scope.with_keys(from)),
        Action::Map(pairs) => pairs.list().iter().map(|(from, to)| format!("map {from} {to};")).collect(),
        Action::Add { value, .. } => format!("add {}", json(value)),
        Action::Drop { only, .. } => format!("drop {}", json(only)),
        Action::Wrap(key) => format!("wrap {}", key.as_deref().unwrap_or("[]")),
        Action::Unwrap(key) => format!("unwrap {}", key.as_deref().unwrap_or("[]")),
        Action::Convert(conversion) => format!("convert {} {}", conversion.to.name(), conversion.scale),
        Action::Compute { expression, .. } => format!("compute {}", expression.source.trim()),
        Action::Call(call) => format!("call {}", call.name),
        Action::OneWay(_) => "none".into(),
    };
    let mut words = format!("{} {action}", step.target());
    for guard in &step.guards {
        _ = write!(
            words,
            " when {} {} {}",
            guard.depth,
            guard.keys.join("/"),
            Value::from(guard.values.clone())
        );
    }
    words
}

/// The outermost place whose rules depend on the value at `path`, and its shape.
fn governing<'v>(view: &'v SchemaView<'_>, path: &[Segment]) -> (Pointer, &'v Shape) {
    let (mut place, mut shape) = (Vec::new(), view.root());
    for segment in path {
        let wide = view.widen(shape);
        if wide.parts.iter().any(|&node| looks_inside(view.graph(), node)) {
            break;
        }
        shape = match segment {
            Segment::Key(key) => {
                place.push(if wide.keys.contains_key(key) { Part::Key(key.clone()) } else { Part::Every });
                view.member_named(wide, key)
            }
            Segment::Index(index) => {
                place.push(Part::Every);
                view.item(wide, &Value::Null, *index, index + 1)
            }
        };
    }
    (place.into_iter().collect(), shape)
}

/// Whether a node has a rule that ties its members or items to each other, or to their positions.
fn looks_inside(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    let is_container = |branch: &&NodeId| graph.kinds(**branch).overlaps(Types::OBJECT | Types::ARRAY);
    !node.steps.is_empty()
        || host_checks(node).next().is_some()
        || node.values.iter().flat_map(|values| values.iter()).any(|value| members(value).next().is_some())
        || node.object.as_ref().is_some_and(|rules| !rules.key_rules.is_empty())
        || node.array.as_ref().is_some_and(|rules| {
            rules.unique || rules.contains.is_some() || !rules.prefix.is_empty() || !rules.suffix.is_empty()
        })
        || node.logic.as_ref().is_some_and(|logic| {
            let has_choice = logic
                .unions()
                .any(|it| it.iter().filter(is_container).count() > 1 && it.tag(graph).is_none());
            has_choice || logic.not.is_some() || logic.condition.is_some()
        })
}

/// The names of the checks that a program runs on a node's value. That of a function has a `#` in it.
fn host_checks(node: &Node) -> impl Iterator<Item = &str> {
    let names = node.notes.as_ref().and_then(|notes| notes.extra.get("x-host-checks")?.as_array());
    names.unwrap_or_default().iter().filter_map(Value::as_str)
}

fn part_of(graph: &Graph, node: NodeId) -> Schema {
    let mut builder = Builder::default();
    let root = builder.adopt(graph, node);
    builder.finish(root).expect("a copy of a graph with no endless loop has none").into()
}

/// The digest of each node of a version's schema, worked out when first needed.
pub(super) type NodeDigests = OnceLock<Vec<OnceLock<Option<String>>>>;

impl Version {
    /// The schema that says most about where its rules apply.
    fn rules(&self) -> &Schema {
        let graph = self.schema().graph();
        let mut steps = graph.conjuncts(graph.root()).into_iter().flat_map(|node| &graph[node].steps);
        let described =
            steps.find_map(|step| if let SchemaStep::Host(host) = step { host.stands_for() } else { None });
        described.unwrap_or(self.schema())
    }

    /// The digests of all the nodes that may apply at `place`, unless one has a callback.
    fn digests_at(&self, place: &Pointer) -> Option<Vec<&str>> {
        let view = self.rules().view();
        shape_at(&view, place).roots.iter().map(|&node| self.node_digest(view.graph(), node)).collect()
    }

    /// The digest of a node of `graph`, which is that of the schema's view. One with a callback has none.
    fn node_digest(&self, graph: &Graph, node: NodeId) -> Option<&str> {
        let digests = self.digests.get_or_init(|| graph.ids().map(|_| OnceLock::new()).collect());
        let digest = || {
            let nodes: Vec<_> = graph.reachable(node).into_iter().map(|id| &graph[id]).collect();
            let checks: String = nodes.iter().flat_map(|node| host_checks(node)).collect();
            let has_callback =
                nodes.iter().flat_map(|node| &node.steps).any(|step| matches!(step, SchemaStep::Host(_)));
            (!has_callback && !checks.contains('#'))
                .then(|| Fingerprint::of(&part_of(graph, node)).shape + &checks)
        };
        digests[node.index()].get_or_init(digest).as_deref()
    }
}

impl Contract {
    /// Whether `premise` holds whatever the masks hide, given that the premises before it hold.
    ///
    /// This runs the prover, so keep the answer.
    #[doc(hidden)]
    pub fn proves(&self, premise: &Premise) -> bool {
        let Subject::Schema { version, from, places } = &premise.subject else { return false };
        let position = |number: u32| self.versions().iter().position(|it| it.number == number);
        let Some((at, next)) = from.and_then(position).zip(position(*version)) else {
            return places.is_empty();
        };
        let (route, older, version) = (self.route(at, next), &self.versions()[at], &self.versions()[next]);
        let is_described = !std::ptr::eq(version.rules(), version.schema());
        let goal = version
            .without_key(if is_described { version.rules() } else { &version.stored }, self.version_key());
        let is_unchanged = |place: &Pointer| {
            let leaves_alone = |step: &Step| match &step.action {
                Action::Call(call) if call.passes_on(&step.scope, place) => true,
                _ => !step.target().meets(place),
            };
            let digests = version.digests_at(place).filter(|digests| digests.len() == 1);
            route.steps.iter().all(leaves_alone) && digests.is_some() && digests == older.digests_at(place)
        };
        places.iter().all(|place| is_unchanged(place) || fits_at(route, place, &goal))
            || fits_at(route, &Pointer::default(), &goal)
    }
}

/// Whether all that `route` can put at `place` satisfies every rule that `goal` has there.
fn fits_at(route: &Route, place: &Pointer, goal: &Schema) -> bool {
    // What the route says of an expression's or a function's result is an assumption, and no proof.
    let mut writers = route.steps.iter().rev().filter(|step| step.target().meets(place));
    let source = match writers.next() {
        Some(step @ Step { action: Action::Call(call), .. }) if call.passes_on(&step.scope, place) => {
            &step.before
        }
        last if last.into_iter().chain(writers).any(Step::is_opaque) => return false,
        _ => &route.after,
    };
    let mut editor = SchemaEditor::new(source);
    let found = editor.found_at(place);
    let (values, view) = (editor.schema(found), goal.view());
    let shape = shape_at(&view, place);
    shape.roots.iter().all(|&node| inclusion(&values, &part_of(view.graph(), node), Objects::Exact).is_yes())
}

/// The shape of `place`, in all branches.
fn shape_at<'v>(view: &'v SchemaView<'_>, place: &Pointer) -> &'v Shape {
    let mut shape = view.root();
    for part in place.iter() {
        let wide = view.widen(shape);
        shape = match part {
            Part::Key(key) => view.member_named(wide, key),
            Part::Every => {
                let (item, entry) =
                    (view.item(wide, &Value::Null, 0, 1), view.member_named(wide, callpact::mask::MASK));
                view.shape_of(&[&item.roots[..], &entry.roots].concat())
            }
        };
    }
    shape
}
