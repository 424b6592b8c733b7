//! The form that a schema makes for a value, and the value that the submitted form makes.
//!
//! The server keeps nothing between requests. The form carries the value that it was made from, and reading it makes
//! the same fields again. A control that comes back as it was sent leaves its value alone, so the digits of a number, a
//! wrong type or an absent key change only where the reviewer has typed. The form never says whether a value is valid:
//! it shows the faults that the ledger finds.

mod field;
#[cfg(test)]
mod tests;
mod variant;

use askama::Template;
use callpact::json::{Object, Segment};
use callpact::schema::view::{SchemaView, Shape};
use callpact::{Path, Schema, Value};
use callpact_ledger::Record;

use self::field::{Control, Field, FieldBuilder, has_only_crlf, id_of};
use self::variant::{Variant, VariantKind, variants};
use crate::params::Params;

/// What the names of a field's controls start with. The field's id follows.
const VALUE: &str = "value-";
const SHOWN_VARIANT: &str = "shown-";
const CHOSEN_VARIANT: &str = "kind-";
const NEW_NAME: &str = "name-";
const NEW_KEY: &str = "key-";

/// The form for values of one schema.
pub(crate) struct ValueForm<'a> {
    schema: &'a Schema,
    /// Whether `"[masked]"` stands for a sensitive value.
    is_masked: bool,
}

/// How one value is given for a place in many calls.
pub(crate) enum PlaceInput {
    Choice(Vec<Value>),
    /// What is typed is the text, even if it looks like a number.
    Text,
    /// What is typed is JSON, or else a text. The rules in words come with it.
    Other(String),
}

/// What a submitted form says.
pub(crate) struct Edited {
    pub(crate) value: Value,
    /// The id of the field that a button or menu has just changed, which gets the keyboard.
    pub(crate) focus: Option<String>,
    /// Text in a field for JSON that is not JSON. The value has what was there before.
    pub(crate) unreadable: Vec<(Path, String)>,
    /// The variant that each field is to show.
    choices: Params,
}

impl Edited {
    /// `value`, with nothing submitted yet.
    pub(crate) fn of(value: Value) -> Self {
        Self { value, focus: None, unreadable: Vec::new(), choices: Params::default() }
    }
}

impl<'a> ValueForm<'a> {
    pub(crate) fn of(schema: &'a Schema, record: &Record) -> Self {
        Self { schema, is_masked: record.masked }
    }

    /// The keys that the schema declares for `value` itself.
    pub(crate) fn keys(&self, value: &Value) -> Vec<String> {
        let view = self.schema.view();
        view.settle(view.root(), value).keys.keys().map(String::from).collect()
    }

    /// How a value is given for `path` in `value`, and the declared keys that one at that place could be moved to.
    pub(crate) fn input_at(&self, value: &Value, path: &Path) -> (PlaceInput, Vec<String>) {
        let view = self.schema.view();
        let choices = (&Params::default(), CHOSEN_VARIANT);
        let mut root = FieldBuilder { view: &view, is_masked: false, choices, made: 0 }.root(value);
        let field = nearest(&mut root, path);
        if field.path != *path {
            return (PlaceInput::Other(String::new()), Vec::new());
        }
        let kinds: Vec<_> = field.variants.iter().filter(|it| it.kind != VariantKind::Null).collect();
        let input = match kinds[..] {
            [Variant { kind: VariantKind::Choice(values), .. }] => PlaceInput::Choice(values.clone()),
            [Variant { kind: VariantKind::Text, .. }] => PlaceInput::Text,
            [only] => PlaceInput::Other(only.hint(&view)),
            _ => PlaceInput::Other(String::new()),
        };
        (input, field.new_names.iter().map(|name| name.to_string()).collect())
    }

    /// The fields as HTML, each problem beside the field that is nearest to its path. Problems of the whole value are
    /// left to the caller.
    pub(crate) fn render(&self, edited: &Edited, problems: &[(Path, String)]) -> askama::Result<String> {
        let view = self.schema.view();
        let choices = (&edited.choices, CHOSEN_VARIANT);
        let mut root =
            FieldBuilder { view: &view, is_masked: self.is_masked, choices, made: 0 }.root(&edited.value);
        for (path, problem) in problems.iter().filter(|(path, _)| !path.is_empty()) {
            nearest(&mut root, path).problems.push(problem.clone());
        }
        for (path, text) in &edited.unreadable {
            let field = nearest(&mut root, path);
            if field.path == *path {
                field.control = Control::Json(text.clone());
            }
        }
        root.render()
    }

    /// Applies `form`, which was rendered from `value`.
    pub(crate) fn read(&self, value: &Value, form: &Params) -> Edited {
        let view = self.schema.view();
        let root =
            FieldBuilder { view: &view, is_masked: self.is_masked, choices: (form, SHOWN_VARIANT), made: 0 }
                .root(value);
        let choices = form.only(|name| name.starts_with(CHOSEN_VARIANT));
        let mut reader =
            FormReader { view: &view, form, edited: Edited { choices, ..Edited::of(Value::Null) } };
        let value = reader.value(&root).unwrap_or_else(|| value.clone());
        Edited { value, ..reader.edited }
    }
}

fn nearest<'f, 'v>(mut field: &'f mut Field<'v>, path: &Path) -> &'f mut Field<'v> {
    while let Some(index) = field.inner.iter().position(|it| path.starts_with(&it.path)) {
        field = &mut field.inner[index];
    }
    field
}

struct FormReader<'v> {
    view: &'v SchemaView<'v>,
    form: &'v Params,
    edited: Edited,
}

impl<'v> FormReader<'v> {
    fn sent(&self, prefix: &str, field: &Field) -> Option<&'v str> {
        self.form.sent(&format!("{prefix}{}", field.id))
    }

    fn is_pressed(&self, button: &str, field: &Field) -> bool {
        self.form.text("do").split_once(' ') == Some((button, &field.id))
    }

    /// The field's new value, or `None` if it is to be absent.
    fn value(&mut self, field: &Field<'v>) -> Option<Value> {
        if self.is_pressed("remove", field) {
            self.edited.focus = Some(field.id.clone());
            return None;
        }
        let value = match &field.control {
            Control::List { .. } => Some(self.list(field)),
            Control::Group { .. } => Some(self.group(field)),
            _ => self.typed(field),
        };
        let chosen = self.sent(CHOSEN_VARIANT, field).and_then(|it| it.parse::<usize>().ok());
        let (variant, kept) = match chosen.filter(|_| chosen != field.shown) {
            Some(other) => (other, value.clone()),
            None if self.is_pressed("fill", field) => (field.shown.unwrap_or(0), None),
            None => return value,
        };
        self.edited.focus = Some(field.id.clone());
        field.variants.get(variant).map(|it| it.convert(self.view, kept)).or(value)
    }

    fn typed(&mut self, field: &Field) -> Option<Value> {
        let untouched = || field.value.cloned();
        let Some(sent) = self.sent(VALUE, field) else { return untouched() };
        match &field.control {
            Control::Text { text, .. } | Control::Number(text) | Control::Json(text) if sent == text => {
                untouched()
            }
            Control::Text { .. } if field.value.and_then(Value::as_str).is_some_and(has_only_crlf) => {
                Some(sent.replace('\n', "\r\n").into())
            }
            Control::Text { .. } => Some(sent.into()),
            // What is no number stays as it was typed, for the ledger to refuse.
            Control::Number(_) => Some(sent.trim().parse().map_or_else(|_| sent.into(), Value::Number)),
            Control::Choice { values, chosen } => {
                let other = sent.parse().ok().filter(|index| Some(*index) != *chosen);
                other.and_then(|index: usize| values.get(index).cloned()).or_else(untouched)
            }
            Control::Json(_) => sent.parse().ok().or_else(|| {
                self.edited.unreadable.push((field.path.clone(), sent.into()));
                untouched()
            }),
            _ => untouched(),
        }
    }

    fn list(&mut self, field: &Field<'v>) -> Value {
        let mut items = Vec::new();
        for item in &field.inner {
            items.extend(self.value(item));
        }
        if items.len() < field.inner.len() {
            // The items have moved, so what was chosen for one would now be taken for its neighbour.
            let inside = format!("{CHOSEN_VARIANT}{}-", field.id);
            self.edited.choices = self.edited.choices.only(|name| !name.starts_with(&inside));
            self.edited.focus = Some(field.id.clone());
        }
        if self.is_pressed("add", field) {
            let shape = self.view.item(field.shape, &Value::Null, items.len(), items.len() + 1);
            self.edited.focus = Some(id_of(&field.path.join(items.len())));
            items.push(self.blank(shape));
        }
        items.into()
    }

    /// The keys stay in the order in which the model wrote them.
    fn group(&mut self, field: &Field<'v>) -> Value {
        let mut members: Object = field.value.and_then(Value::as_object).cloned().unwrap_or_default();
        let mut renamed = Vec::new();
        for member in &field.inner {
            let Some(Segment::Key(key)) = member.path.last() else { continue };
            match self.value(member) {
                Some(value) => _ = members.insert(key.clone(), value),
                None if members.remove(key).is_some() && !field.shape.keys.contains_key(key) => {
                    self.edited.focus = Some(field.id.clone());
                }
                None => {}
            }
            let name = self
                .sent(NEW_NAME, member)
                .filter(|name| member.new_names.contains(name) && self.is_pressed("move", member));
            renamed.extend(name.map(|name| (key, name)));
        }
        for (old, new) in renamed {
            if !members.contains_key(new)
                && let Some(value) = members.remove(old)
            {
                members.insert(new, value);
                self.edited.focus = Some(id_of(&field.path.join(new)));
            }
        }
        let new_key =
            self.sent(NEW_KEY, field).filter(|key| !key.is_empty() && self.is_pressed("add", field));
        if let Some(key) = new_key {
            if !members.contains_key(key) {
                members.insert(key, self.blank(self.view.member_named(field.shape, key)));
            }
            self.edited.focus = Some(id_of(&field.path.join(key)));
        }
        Value::Object(members)
    }

    fn blank(&self, shape: &'v Shape) -> Value {
        variants(self.view, shape).first().map_or_else(|| "".into(), |first| first.convert(self.view, None))
    }
}
