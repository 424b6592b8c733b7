//! Other views of a schema that has JavaScript in it.
//!
//! The core repairs, encodes and compares JSON. So a model's output is first read with the schema's
//! [`json`] side, and the result then runs through its [`reviving`] side, in JavaScript.

use callpact::schema::sides::Conversions;
use callpact::schema::{Bound, Builder, Fill, Host, Node, NodeId, Step, Types, Undeclared};
use callpact::{Schema, json_schema};

use crate::js::callback::{Callback, CallbackRole, REVIVE_BIGINT};
use crate::js::symbols;

/// Starts a `message` that stands for functions given to `configure`.
const COMPUTED_MESSAGE: char = '\0';

/// How JSON spells a kind of JavaScript value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    BigInt,
    Date,
    Undefined,
    None,
}

/// `None` for a node that does not test for a kind of JavaScript value.
fn spelling(node: &Node) -> Option<Spelling> {
    let test = node.steps.first().and_then(Callback::test_in)?;
    Some(match test.kind() {
        Some("undefined") => Spelling::Undefined,
        Some("Date") => Spelling::Date,
        Some("bigint") => Spelling::BigInt,
        _ => Spelling::None,
    })
}

/// Gives a node that tests for a `bigint` or a `Date` the rules of its spelling.
fn respell(node: &mut Node, spelling: Spelling) {
    if spelling == Spelling::BigInt {
        node.types = Types::INTEGER;
    } else {
        node.types = Types::STRING;
        node.string_mut().formats.extend(json_schema::format("date-time"));
    }
    if let Some(notes) = &mut node.notes {
        notes.wording = None;
    }
}

fn drop_branches(node: &mut Node, unwanted: impl Fn(NodeId) -> bool) {
    let Some(union) = node.logic.as_mut().and_then(|logic| logic.any_of.as_mut()) else { return };
    union.branches_mut().retain(|&branch| !unwanted(branch));
    match union[..] {
        [] => *node = Node::of(Types::NONE),
        [only] => {
            node.logic_mut().any_of = None;
            node.logic_mut().all_of.push(only);
        }
        _ => {}
    }
}

fn has_computed_message(node: &Node) -> bool {
    let message = node.notes.as_ref().and_then(|notes| notes.wording.as_ref()?.message.as_ref());
    message.is_some_and(|message| message.starts_with(COMPUTED_MESSAGE))
}

pub(crate) fn has_factory(node: &Node) -> bool {
    node.defaults().any(|default| matches!(default, Fill::Factory(_)))
}

/// Whether the node needs JavaScript to run.
pub fn has_javascript(node: &Node) -> bool {
    node.steps.iter().any(|step| matches!(step, Step::Host(_)))
        || has_factory(node)
        || has_computed_message(node)
        || symbols::is_declared_by(node)
}

/// Whether a step may give a value that the schema would not take: a user's function, or a keyword that
/// changes the type. JavaScript's own keywords give values such as dates, which JSON spells as their input.
pub fn transforms(schema: &Schema) -> bool {
    let graph = schema.graph();
    graph.ids().any(|id| {
        graph[id].steps.iter().any(|step| match step {
            Step::Convert(morph) => !morph.output.overlaps(graph.kinds(id)),
            Step::Host(host) => {
                host.converts() && Callback::of(&**host).is_some_and(|it| it.key.as_str().is_none())
            }
            Step::Pipe(_) => false,
        })
    })
}

/// What the schema takes. It converts nothing.
pub fn input(schema: &Schema) -> Schema {
    let conversions = Conversions::of(schema.graph());
    schema.map_nodes(|id, builder| {
        let node = &mut builder[id];
        conversions.keep_input_steps(node);
        for default in node.defaults_mut() {
            *default = None;
        }
        if let Some(rules) = node.object.as_mut().filter(|rules| rules.undeclared == Undeclared::Strip) {
            rules.undeclared = Undeclared::Unstated;
        }
    })
}

/// The JSON that the schema may take. It needs no JavaScript, and its output is an input of the schema.
pub fn json(schema: &Schema) -> Schema {
    json_with_factories(schema).map_nodes(|id, builder| {
        for default in builder[id].defaults_mut() {
            default.take_if(|it| matches!(it, Fill::Factory(_)));
        }
    })
}

/// [`json`], whose only JavaScript is the functions that make defaults.
pub fn json_with_factories(schema: &Schema) -> Schema {
    let (graph, conversions) = (schema.graph(), Conversions::of(schema.graph()));
    let has_no_form = |id| matches!(spelling(&graph[id]), Some(Spelling::Undefined | Spelling::None));
    schema.map_nodes(|id, builder| {
        let node = &mut builder[id];
        match spelling(node) {
            Some(spelling @ (Spelling::BigInt | Spelling::Date)) => respell(node, spelling),
            Some(_) => *node = Node::of(Types::NONE),
            None => drop_branches(node, |branch| has_no_form(graph.resolve(branch))),
        }
        symbols::leave_out(graph, node);
        conversions.keep_input_steps(node);
        node.steps.retain(|step| matches!(step, Step::Pipe(_)));
        if has_computed_message(node) {
            node.notes_mut().wording.get_or_insert_default().message = None;
        }
    })
}

/// The schema itself, which also takes the JSON spelling of each `bigint` and `Date`.
pub fn reviving(schema: &Schema) -> Schema {
    let graph = schema.graph();
    schema.map_nodes(|id, builder| {
        let mut branches = graph[id].logic.iter().flat_map(|logic| &logic.any_of).flat_map(|it| it.iter());
        // In `number | bigint`, an integer that is too large for the one goes to the other.
        if let Some(&big) =
            branches.find(|&&it| spelling(&graph[graph.resolve(it)]) == Some(Spelling::BigInt))
        {
            let large = large_integers(builder, big);
            if let Some(union) = &mut builder[id].logic_mut().any_of {
                union.branches_mut().insert(0, large);
            }
        }
        let node = &mut builder[id];
        if let Some(spelling @ (Spelling::BigInt | Spelling::Date)) = spelling(node) {
            respell(node, spelling);
            node.types = node.types | Types::FOREIGN;
            let word = if spelling == Spelling::BigInt { REVIVE_BIGINT } else { "revive.Date" };
            node.steps.insert(0, Step::Host(Callback::host(word, CallbackRole::Morph)));
        }
    })
}

fn large_integers(builder: &mut Builder, next: NodeId) -> NodeId {
    let bound = |sign: i64| Some(Bound { limit: (sign * ((1 << 53) - 1)).into(), exclusive: false });
    let mut safe = Node::default();
    (safe.number_mut().min, safe.number_mut().max) = (bound(-1), bound(1));
    let mut large = Node { steps: vec![Step::Pipe(next)], ..Node::of(Types::INTEGER) };
    large.logic_mut().not = Some(builder.add(safe));
    builder.add(large)
}

/// The schema as JSON Schema can say it. Callbacks stay, for the fallback to be asked about.
pub(crate) fn exportable(schema: &Schema) -> Schema {
    let graph = schema.graph();
    let is_undefined = |id| spelling(&graph[graph.resolve(id)]) == Some(Spelling::Undefined);
    schema.map_nodes(|id, builder| {
        let node = &mut builder[id];
        match spelling(node) {
            Some(spelling @ (Spelling::BigInt | Spelling::Date)) => respell(node, spelling),
            Some(Spelling::None) => node.types = Types::ANY,
            Some(Spelling::Undefined) => {}
            None => drop_branches(node, is_undefined),
        }
        symbols::leave_out(graph, node);
    })
}

/// What the schema gives. After a function that says nothing of its result, that is anything.
pub(crate) fn output(schema: &Schema) -> Result<Schema, callpact::SchemaError> {
    let converts = |step: &Step| matches!(step, Step::Host(host) if host.converts());
    Ok(schema.output_side()?.map_nodes(|id, builder| builder[id].steps.retain(|step| !converts(step))))
}
