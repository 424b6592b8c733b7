//! The values that reach a step and that it cannot take.

use callpact::Value;
use callpact::json::Text;
use callpact::schema::{Node, NodeId, Types};
use callpact_analysis::diff::{Objects, Verdict, inclusion};
use callpact_analysis::sample::samples_up_to;

use crate::contract::{Action, Conversion, Others, Scalar, SchemaEditor, Step, matching};

/// How many values are drawn from a step's gap.
const EXAMPLES: usize = 8;

/// What keeps a claim from being proved.
pub(super) struct Doubt {
    pub(super) reason: String,
    /// Values that may refute it, in the form that they have where the claim is made.
    pub(super) examples: Vec<Value>,
}

/// `None` if it is proved that `step` takes every value that reaches it.
pub(super) fn doubt(step: &Step) -> Option<Doubt> {
    let mut reason = "a value that reaches it may be outside its domain".to_owned();
    let mut editor = SchemaEditor::new(&step.before);
    let failing = editor.along(step, Others::LeftOut, &mut |editor, id| match &step.action {
        Action::Move { from, to, .. } => {
            let moving = editor.having(id, from, &mut |_, source| source);
            let occupied = editor.having(moving, to, &mut |_, occupant| occupant);
            let blocked = blocked(editor, moving, to);
            editor.either([occupied, blocked])
        }
        Action::Add { keys, value: None } => {
            let objects = editor.of_types(id, Types::OBJECT);
            editor.lacking(objects, keys, &mut |_, _| NodeId::NEVER)
        }
        Action::Add { keys, value: Some(_) } => blocked(editor, id, keys),
        Action::Drop { .. } | Action::Wrap(_) => NodeId::NEVER,
        Action::Map(pairs) => {
            let domain = editor.literals(pairs.list().iter().map(|(from, _)| from.clone()).collect());
            outside(editor, id, domain, &mut reason)
        }
        Action::Unwrap(key) => {
            let domain = editor.wrapper(key.as_deref(), NodeId::ANY);
            outside(editor, id, domain, &mut reason)
        }
        Action::Convert(conversion) => {
            let domain = convertible(editor, id, *conversion);
            outside(editor, id, domain, &mut reason)
        }
        Action::Compute { .. } | Action::Call(_) | Action::OneWay(_) => id,
    });
    if failing == NodeId::NEVER {
        return None;
    }
    if step.is_opaque() {
        reason = "an expression or a function is checked on each value, and never proved".to_owned();
    }
    let (failing, nothing) = (editor.schema(failing), editor.schema(NodeId::NEVER));
    let mut examples = match inclusion(&failing, &nothing, Objects::Exact) {
        // The gap was narrowed to examples, so that its being empty proves nothing.
        Verdict::Yes | Verdict::Unknown { .. } => Vec::new(),
        Verdict::No { witness } => vec![witness],
    };
    examples.extend(samples_up_to(&failing, EXAMPLES));
    Some(Doubt { reason, examples })
}

/// The values of `id` in which something other than an object lies on the way to the last of `keys`.
fn blocked(editor: &mut SchemaEditor, id: NodeId, keys: &[Text]) -> NodeId {
    let at = |depth| editor.having(id, &keys[..depth], &mut |editor, it| editor.of_types(it, !Types::OBJECT));
    let found: Vec<_> = (1..keys.len()).map(at).collect();
    editor.either(found)
}

/// Some of the values of `id` that `domain` lacks; `NEVER` only if there are none.
fn outside(editor: &mut SchemaEditor, id: NodeId, domain: NodeId, reason: &mut String) -> NodeId {
    match inclusion(&editor.schema(id), &editor.schema(domain), Objects::Exact) {
        Verdict::Yes => NodeId::NEVER,
        Verdict::No { witness } => editor.literals(vec![witness]),
        Verdict::Unknown { reason: why } => {
            *reason = why;
            id
        }
    }
}

/// Values that `conversion` takes, among them all that `id` lists.
fn convertible(editor: &mut SchemaEditor, id: NodeId, conversion: Conversion) -> NodeId {
    let fraction = match (conversion.to, conversion.scale) {
        (Scalar::Number | Scalar::String, _) => r"(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?".to_owned(),
        (Scalar::Integer, 0) => r"(\.0+)?".to_owned(),
        (Scalar::Integer, places @ 1..) => format!(r"(\.[0-9]{{1,{places}}}0*)?"),
        (Scalar::Integer, places) => format!(r"0{{{}}}(\.0+)?", -places),
    };
    let types = Types::NUMBER | Types::STRING | Types::NULL;
    let mut numbers = Node { types, ..matching(&format!("^-?[0-9]+{fraction}$")) };
    if conversion.to == Scalar::Integer {
        numbers.number_mut().multiple_of.push(conversion.unit());
    }
    let listed =
        editor.alternatives(id).iter().filter_map(SchemaEditor::listed).flatten().collect::<Vec<_>>();
    let taken = listed.into_iter().filter(|value| conversion.run(value).is_ok());
    editor.any_of([numbers, Node::literals(taken.collect())])
}
