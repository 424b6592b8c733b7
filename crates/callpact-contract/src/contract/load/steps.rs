//! Migration steps as they are written.

use std::sync::Arc;

use callpact::json::Text;
use callpact::{Path, Value};

use super::Loader;
use super::fields::{Field, Read, suggestion};
use crate::contract::convert::{Conversion, Scalar};
use crate::contract::expression::ExpressionUse;
use crate::contract::step::{Pairs, WhenTest};
use crate::contract::{Action, Part, Pointer};

/// Each kind of step, with the keys that only it takes.
const KINDS: [(&str, &[&str]); 9] = [
    ("move", &["from", "to"]),
    ("map", &["at", "pairs", "back"]),
    ("add", &["at", "value"]),
    ("drop", &["at", "restore"]),
    ("wrap", &["at", "key"]),
    ("unwrap", &["at", "key"]),
    ("convert", &["at", "from", "to", "scale"]),
    ("compute", &["at", "expr", "back"]),
    ("call", &["at", "function", "reads", "back"]),
];
/// The keys that can stand beside the kind of a step, as well as inside it.
const BESIDE: [&str; 4] = ["when", "name", "otherwise", "back"];
/// Far above any currency's decimals, and below 100, which an author may have meant as a factor.
const LARGEST_SCALE: i32 = 30;

/// A step before it has met the schemas on its two sides.
#[derive(Clone)]
pub(super) struct WrittenStep {
    pub(super) name: String,
    pub(super) place: Path,
    /// The place that it works on; for a move, the source.
    pub(super) at: Pointer,
    pub(super) guards: Vec<WhenTest>,
    pub(super) reviewed: bool,
    pub(super) action: WrittenAction,
    /// The way back, where the author has written it.
    pub(super) back: Option<Vec<WrittenStep>>,
}

#[derive(Clone)]
pub(super) enum WrittenAction {
    Move(Pointer),
    Add(Option<Value>),
    Drop {
        restore: Option<Value>,
        only: Option<Value>,
        tidy: bool,
    },
    Compute(Arc<crate::contract::expression::Expression>),
    /// An action on the value at `at` itself.
    InPlace(Action),
}

impl WrittenStep {
    pub(super) fn with(&self, at: Pointer, action: WrittenAction) -> Self {
        Self { at, action, back: None, ..self.clone() }
    }
}

impl Loader {
    /// `is_back` says that the step is itself a way back, and so has none.
    pub(super) fn written_step(&self, entry: &Field, is_back: bool) -> Read<WrittenStep> {
        let names = KINDS.map(|(name, _)| name);
        let members =
            entry.members().map_err(|_| entry.must_be("a step, such as `move: {from: /a, to: /b}`"))?;
        let mut kinds = members.into_iter().filter(|(key, _)| !BESIDE.contains(key));
        let (kind, body) =
            kinds.next().ok_or_else(|| entry.mistake(format!("needs one of: {}", names.join(", "))))?;
        if kind == "hole" {
            return Err(body.mistake("a hole goes in `migrate`, where it also closes the way back"));
        }
        let unknown = || body.mistake(format!("unknown step `{kind}`")).with_hint(suggestion(kind, &names));
        let (_, own) = KINDS.iter().find(|(name, _)| *name == kind).ok_or_else(unknown)?;
        if let Some((key, second)) = kinds.next() {
            let hint = if own.contains(&key) {
                format!("indent it under `{kind}`")
            } else {
                "start each step with `-`".into()
            };
            return Err(second.mistake(format!("`{key}` cannot stand beside `{kind}`")).with_hint(hint));
        }
        body.only_keys(&[*own, &BESIDE[..3]].concat())?;
        if let Some(twice) = BESIDE.iter().find_map(|key| body.get(key).and(entry.get(key))) {
            return Err(twice.mistake("is given twice for this step"));
        }
        let option = |key| body.get(key).or_else(|| entry.get(key));

        let at_field = if kind == "move" { Some(body.required("from")?) } else { body.get("at") };
        let at = match &at_field {
            None if kind == "call" => Pointer::default(),
            _ => at_field.clone().map_or_else(|| body.required("at"), Ok)?.pointer()?,
        };
        if matches!(kind, "move" | "add" | "drop") && !matches!(at.last(), Some(Part::Key(_))) {
            return Err(at_field.unwrap_or(body).must_be("a path that ends in a key"));
        }
        let reviewed = body.goes_to_review()? || entry.goes_to_review()?;
        let action = self.written_action(kind, &body, &at, reviewed)?;
        let name = match (option("name"), &action) {
            (Some(name), _) => name.name()?.to_owned(),
            (None, WrittenAction::InPlace(Action::Call(call))) => format!("call {}", call.name),
            (None, _) => format!("{kind} {at}").trim_end().to_owned(),
        };
        let guards = option("when").map_or(Ok(Vec::new()), |when| guards(&when, &at, &action))?;
        let mut written =
            WrittenStep { name, place: entry.path.clone(), at, guards, reviewed, action, back: None };
        if let Some(back) = option("back") {
            if is_back || !own.contains(&"back") {
                let why = if is_back {
                    "a way back has no `back` of its own"
                } else {
                    "only map, compute and call take `back`"
                };
                return Err(back.mistake(why));
            }
            written.back = Some(self.back(&written, &back)?);
        }
        Ok(written)
    }

    fn written_action(&self, kind: &str, body: &Field, at: &Pointer, reviewed: bool) -> Read<WrittenAction> {
        let key = || body.get("key").map(|key| key.text().map(Text::from)).transpose();
        let copy = |key| body.get(key).map(|field| field.value.clone());
        Ok(match kind {
            "move" => WrittenAction::Move(destination(&body.required("to")?, at)?),
            "add" if body.get("value").is_some() != reviewed => WrittenAction::Add(copy("value")),
            "add" => return Err(body.mistake("needs either `value` or `otherwise: review`")),
            "drop" => WrittenAction::Drop { restore: copy("restore"), only: None, tidy: false },
            "compute" => WrittenAction::Compute(Arc::new(super::expression(
                &body.required("expr")?,
                ExpressionUse::Step,
            )?)),
            "map" => WrittenAction::InPlace(Action::Map(pairs(&body.required("pairs")?)?)),
            "wrap" => WrittenAction::InPlace(Action::Wrap(key()?)),
            "unwrap" => WrittenAction::InPlace(Action::Unwrap(key()?)),
            "convert" => WrittenAction::InPlace(Action::Convert(conversion(body)?)),
            _ => WrittenAction::InPlace(Action::Call(
                self.call(&body.required("function")?, body.get("reads"))?,
            )),
        })
    }

    fn back(&self, written: &WrittenStep, back: &Field) -> Read<Vec<WrittenStep>> {
        let action = match (&written.action, back.value) {
            (WrittenAction::InPlace(Action::Map(forth)), _) => {
                let mut chosen = pairs(back)?;
                // The author's pairs come first, and so win over those that are worked out.
                for (from, to) in super::route::swapped(forth).list() {
                    chosen.add(from.clone(), to.clone());
                }
                return Ok(vec![super::route::map_back(written, forth, chosen)]);
            }
            (WrittenAction::Compute(_), Value::String(_)) => {
                WrittenAction::Compute(Arc::new(super::expression(back, ExpressionUse::Step)?))
            }
            (_, Value::String(_)) => WrittenAction::InPlace(Action::Call(self.call(back, None)?)),
            _ => {
                let entries =
                    if back.value.as_object().is_some() { vec![back.clone()] } else { back.items()? };
                // A way back applies to the branch that its step applies to, unless it says otherwise.
                let inherit = |entry: &Field| {
                    let mut step = self.written_step(entry, true)?;
                    if step.guards.is_empty() {
                        let shared =
                            |guard: &&WhenTest| step.at.get(..guard.depth) == written.at.get(..guard.depth);
                        step.guards = written.guards.iter().filter(shared).cloned().collect();
                    }
                    Ok(step)
                };
                return entries.iter().map(inherit).collect();
            }
        };
        Ok(vec![written.with(written.at.clone(), action)])
    }
}

fn destination(field: &Field, from: &Pointer) -> Read<Pointer> {
    let to = field.pointer()?;
    if !matches!(to.last(), Some(Part::Key(_))) {
        Err(field.must_be("a path that ends in a key"))
    } else if to[..to.starred()] != from[..from.starred()] {
        Err(field.mistake("a move stays inside one element: both paths are the same up to their last `*`"))
    } else if to.meets(from) {
        Err(field
            .mistake("a value cannot move onto, into or out of itself")
            .with_hint("use `wrap` or `unwrap`"))
    } else {
        Ok(to)
    }
}

fn pairs(field: &Field) -> Read<Pairs> {
    let mut pairs = Pairs::default();
    for pair in field.items().map_err(|_| field.must_be("a list of pairs, such as [[low, 1], [high, 2]]"))? {
        let Some([from, to]) = pair.value.as_array() else {
            return Err(pair.must_be("a pair, such as [low, 1]"));
        };
        if !pairs.add(from.clone(), to.clone()) {
            return Err(pair.mistake(format!("{from} has a pair already")));
        }
    }
    Ok(pairs)
}

fn conversion(body: &Field) -> Read<Conversion> {
    let scalar = |field: Field| {
        let known = Scalar::NAMES.iter().find(|(name, _)| field.value.as_str() == Some(name));
        known.map(|&(_, scalar)| scalar).ok_or_else(|| field.must_be("integer, number or string"))
    };
    let scale = body.get("scale").map_or(Ok(0), |field| {
        let scale = field.value.as_integer().filter(|scale| (-LARGEST_SCALE..=LARGEST_SCALE).contains(scale));
        let expected = format!("a number of decimal places, from -{LARGEST_SCALE} to {LARGEST_SCALE}");
        scale.ok_or_else(|| field.must_be(&expected).with_hint("`scale: 2` multiplies by 100"))
    })?;
    Ok(Conversion {
        from: body.get("from").map(scalar).transpose()?,
        to: scalar(body.required("to")?)?,
        scale,
    })
}

fn guards(when: &Field, at: &Pointer, action: &WrittenAction) -> Read<Vec<WhenTest>> {
    let conditions =
        when.members().map_err(|_| when.must_be("a tag and its value, such as {/kind: refund}"))?;
    let guard = |(key, field): (&str, Field)| {
        let tag: Pointer = match key.starts_with('/') {
            true => key.parse().map_err(|why: String| field.mistake(why))?,
            false if at.last() == Some(&Part::Every) => at.with_keys(&[key.into()]),
            false => {
                at.iter().take(at.len().saturating_sub(1)).cloned().chain([Part::Key(key.into())]).collect()
            }
        };
        let (elements, keys) = tag.split(tag.starred());
        if !at.starts_with(&elements) {
            return Err(field.mistake("a `*` in `when` must be one of the step's own path"));
        }
        let moves_tag = match action {
            WrittenAction::Move(to) => tag.meets(at) || tag.meets(to),
            WrittenAction::Drop { .. } | WrittenAction::Add(_) => tag.meets(at),
            WrittenAction::InPlace(Action::Wrap(_) | Action::Unwrap(_) | Action::Convert(_)) => tag.meets(at),
            WrittenAction::InPlace(_) | WrittenAction::Compute(_) => false,
        };
        if moves_tag {
            return Err(
                field.mistake("the step changes this tag, so that the way back could not find its branch")
            );
        }
        let values = field.value.as_array().map_or_else(|| vec![field.value.clone()], <[Value]>::to_vec);
        Ok(WhenTest { depth: elements.len(), keys, values })
    };
    conditions.into_iter().map(guard).collect()
}
