//! The fields that a schema and a value make.

use askama::Template;
use callpact::json::Segment;
use callpact::mask::{MASK, holds_mask};
use callpact::schema::view::{SchemaView, Shape};
use callpact::{Path, Value};

use super::variant::{Variant, VariantKind, nodes, variants};
use crate::params::Params;
use crate::words::{field_name, plain_value};

/// An object or list that would take the form past either of these is edited as JSON.
const MOST_FIELDS: usize = 400;
const MOST_DEPTH: usize = 10;

pub(super) enum Control {
    /// A line, or several.
    Text {
        text: String,
        has_lines: bool,
    },
    Number(String),
    /// The values to choose from, and which is chosen. With none chosen, the value is absent or not allowed.
    Choice {
        values: Vec<Value>,
        chosen: Option<usize>,
    },
    /// The only value that there can be, in words.
    Fixed(String),
    /// A sensitive value, which the ledger takes from the model's text.
    Masked,
    /// An object or list that is not there.
    Absent,
    /// A value that no other control can hold, as JSON.
    Json(String),
    List {
        can_grow: bool,
    },
    Group {
        takes_other_keys: bool,
    },
}

/// One place in the value, with the places inside it.
#[derive(Template)]
#[template(path = "field.html")]
pub(crate) struct Field<'v> {
    /// The path, in characters that an element's id and a control's name keep.
    pub(super) id: String,
    pub(super) path: Path,
    pub(super) value: Option<&'v Value>,
    pub(super) control: Control,
    pub(super) inner: Vec<Field<'v>>,
    pub(super) shape: &'v Shape,
    pub(super) variants: Vec<Variant<'v>>,
    /// Which of the variants the control is for.
    pub(super) shown: Option<usize>,
    /// The declared keys that an undeclared one may be renamed to.
    pub(super) new_names: Vec<&'v str>,
    pub(super) problems: Vec<String>,
    variant_names: Vec<String>,
    label: String,
    description: String,
    hint: String,
    presence: Presence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Required,
    Optional,
    /// An item of a list, or an entry of a map.
    Entry,
    Undeclared,
}

pub(super) struct FieldBuilder<'v> {
    pub(super) view: &'v SchemaView<'v>,
    pub(super) is_masked: bool,
    /// The submitted form, and what the names start with under which it says which variant each field shows.
    pub(super) choices: (&'v Params, &'static str),
    pub(super) made: usize,
}

impl<'v> FieldBuilder<'v> {
    pub(super) fn root(mut self, value: &'v Value) -> Field<'v> {
        self.field(self.view.root(), Path::root(), Some(value), Presence::Required)
    }

    fn field(
        &mut self,
        shape: &'v Shape,
        path: Path,
        value: Option<&'v Value>,
        presence: Presence,
    ) -> Field<'v> {
        let (view, id) = (self.view, id_of(&path));
        let variants = if presence == Presence::Undeclared { Vec::new() } else { variants(view, shape) };
        let shown = self.variant_to_show(&id, &variants, value);
        let variant = shown.map(|index| variants[index].clone());
        let notes = || nodes(view, shape).filter_map(|node| node.notes.as_deref());
        let label = match path.last() {
            Some(Segment::Key(key)) if matches!(presence, Presence::Entry | Presence::Undeclared) => {
                key.to_string()
            }
            Some(Segment::Key(key)) => field_name(key),
            Some(Segment::Index(index)) => format!("Item {}", index + 1),
            None => "Value".into(),
        };
        let mut field = Field {
            description: notes().find_map(|notes| notes.description.as_deref()).unwrap_or_default().into(),
            hint: variant.as_ref().map(|it| it.hint(view)).unwrap_or_default(),
            variant_names: variants.iter().map(|it| it.name(view)).collect(),
            control: Control::Absent,
            inner: Vec::new(),
            new_names: Vec::new(),
            problems: Vec::new(),
            id,
            path,
            value,
            shape,
            variants,
            shown,
            label,
            presence,
        };
        self.made += 1;
        field.control = self.control(&mut field, variant);
        field
    }

    /// The variant that the reviewer chose, or else the one that the value is most like.
    fn variant_to_show(&self, id: &str, variants: &[Variant<'v>], value: Option<&Value>) -> Option<usize> {
        let can_show = |index: &usize| {
            variants.get(*index).is_some_and(|it| value.is_none_or(|value| it.can_show(value)))
        };
        let (form, prefix) = self.choices;
        let chosen = form.get(&format!("{prefix}{id}")).and_then(|it| it.parse().ok()).filter(can_show);
        // Of equals, `max_by_key` gives the last.
        let showable = (0..variants.len()).rev().filter(can_show);
        chosen
            .or_else(|| showable.max_by_key(|&index| value.map(|it| variants[index].likeness(self.view, it))))
    }

    fn control(&mut self, field: &mut Field<'v>, variant: Option<Variant<'v>>) -> Control {
        let value = field.value;
        let json = || value.map_or(Control::Absent, |value| Control::Json(format!("{value:#}")));
        if self.is_masked && value.and_then(Value::as_str) == Some(MASK) {
            return Control::Masked;
        }
        let Some(Variant { kind, shape }) = variant else { return json() };
        let size = value
            .map_or(0, |it| it.as_array().map_or(0, <[_]>::len) + it.as_object().map_or(0, |it| it.len()));
        let has_room = field.path.len() < MOST_DEPTH && self.made + size.max(shape.keys.len()) <= MOST_FIELDS;
        let text =
            value.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).unwrap_or_default();
        match (kind, value) {
            (VariantKind::Text, _) => Control::Text {
                has_lines: text.contains('\n') || text.chars().count() > 60,
                text: if has_only_crlf(&text) { text.replace("\r\n", "\n") } else { text },
            },
            (VariantKind::Number, _) => Control::Number(text),
            (VariantKind::Choice(values), Some(value)) if values == [value.clone()] => {
                Control::Fixed(plain_value(value))
            }
            (VariantKind::Choice(values), _) => {
                Control::Choice { chosen: values.iter().position(|it| Some(it) == value), values }
            }
            (_, None) => Control::Absent,
            (VariantKind::Null, _) => Control::Fixed(plain_value(&Value::Null)),
            (VariantKind::List, Some(list)) if has_room => {
                self.items(field, self.view.settle(shape, list), list)
            }
            (VariantKind::Group, Some(object)) if has_room => {
                self.members(field, self.view.settle(shape, object), object)
            }
            _ => json(),
        }
    }

    fn items(&mut self, field: &mut Field<'v>, shape: &'v Shape, list: &'v Value) -> Control {
        let items = list.as_array().unwrap_or_default();
        for (index, item) in items.iter().enumerate() {
            let item_shape = self.view.item(shape, item, index, items.len());
            field.inner.push(self.field(item_shape, field.path.join(index), Some(item), Presence::Entry));
        }
        field.shape = shape;
        let is_full = self
            .view
            .arrays(shape)
            .any(|rules| rules.length.max.is_some_and(|max| items.len() as u64 >= max));
        Control::List { can_grow: !is_full }
    }

    fn members(&mut self, field: &mut Field<'v>, shape: &'v Shape, object: &'v Value) -> Control {
        let view = self.view;
        for (key, rules) in shape.keys.iter() {
            let presence = if rules.required { Presence::Required } else { Presence::Optional };
            field.inner.push(self.field(
                view.member_named(shape, key),
                field.path.join(key),
                object.get(key),
                presence,
            ));
        }
        let members = object.as_object().into_iter().flat_map(|members| members.iter());
        for (key, value) in members.filter(|(key, _)| !shape.keys.contains_key(key)) {
            let is_allowed = shape.keeps_undeclared() || view.declares(shape, key);
            let presence = if is_allowed { Presence::Entry } else { Presence::Undeclared };
            let mut member =
                self.field(view.member_named(shape, key), field.path.join(key), Some(value), presence);
            // A mask stands for what the model sent under this very key.
            let can_move = !(is_allowed || self.is_masked && holds_mask(value));
            member.new_names = shape.keys.keys().filter(|it| can_move && object.get(it).is_none()).collect();
            field.inner.push(member);
        }
        field.shape = shape;
        Control::Group { takes_other_keys: shape.keeps_undeclared() || shape.has_key_rules }
    }
}

impl Field<'_> {
    fn is_container(&self) -> bool {
        matches!(self.control, Control::List { .. } | Control::Group { .. })
    }

    fn has_input(&self) -> bool {
        matches!(
            self.control,
            Control::Text { .. } | Control::Number(_) | Control::Choice { .. } | Control::Json(_)
        )
    }

    fn can_be_removed(&self) -> bool {
        self.value.is_some() && self.presence != Presence::Required
    }

    fn has_variant_menu(&self) -> bool {
        !matches!(self.control, Control::Masked) && self.variants.len() > usize::from(self.shown.is_some())
    }

    fn shows(&self, index: &usize) -> bool {
        self.shown == Some(*index)
    }

    fn tag(&self) -> &'static str {
        match self.presence {
            Presence::Optional => "optional",
            Presence::Undeclared => "not expected",
            Presence::Required | Presence::Entry => "",
        }
    }

    /// What a menu shows while none of its values is chosen.
    fn unchosen(&self) -> String {
        match self.value {
            Some(value) if value.as_str() != Some("") => format!("{} (not allowed)", plain_value(value)),
            None if self.presence == Presence::Optional => "Not given".into(),
            _ => "Choose…".into(),
        }
    }
}

/// Whether `text` has line ends, all of which are CR LF. Such text is shown, and written back, with those.
pub(super) fn has_only_crlf(text: &str) -> bool {
    text.contains("\r\n") && !text.replace("\r\n", "").contains(['\r', '\n'])
}

pub(super) fn id_of(path: &Path) -> String {
    let mut id = String::from("f");
    for segment in path.iter() {
        id.push('-');
        match segment {
            Segment::Index(index) => id.push_str(&index.to_string()),
            Segment::Key(key) => {
                for byte in key.bytes() {
                    match byte {
                        _ if byte.is_ascii_alphanumeric() => id.push(byte.into()),
                        _ => id.push_str(&format!("_{byte:02x}")),
                    }
                }
            }
        }
    }
    id
}
