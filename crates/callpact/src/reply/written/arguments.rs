//! A written call's arguments, and the JSON text that they stand for.
//!
//! Where a format writes a value with no quotes and no escapes, only the schema can tell whether `007` is a
//! string. That is the schema which the model saw: the wire form, if the tool was sent in one.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::flaw::refusal;
use super::literal;
use crate::check::Code;
use crate::guard::GuardedTool;
use crate::json::{MAX_DEPTH, Path, Value, write_string};
use crate::reply::Toolset;
use crate::schema::Types;
use crate::schema::view::{SchemaView, Shape};
use crate::{Refusal, Repair, RepairCode};

pub(super) enum Arguments<'t> {
    /// Text that carries its own types. The guard reads it as it reads any call's.
    Json(Cow<'t, str>),
    /// JSON made of text that may have lost the marks around its strings.
    Unmarked(String),
    Members(Vec<Member<'t>>),
}

pub(super) type Member<'t> = (&'t str, Argument<'t>);

/// One value.
pub(super) enum Argument<'t> {
    /// Text that is marked as a string.
    String(&'t str),
    /// Text that is marked as no string.
    Json(&'t str),
    /// A string as it is, or the JSON of anything else.
    Raw(&'t str),
    /// The same, where anything else may also be in Python's spelling.
    RawPython(&'t str),
    /// The content of an element, which is empty for an empty array or object too.
    Content(&'t str),
    /// An object's members, or an array's items under the key `item`.
    Elements(Vec<Member<'t>>),
}

impl Arguments<'_> {
    /// The arguments as JSON text, and the repairs that this took. A repeated key stays, for the guard to judge.
    pub(super) fn into_json(
        self,
        tool: &GuardedTool,
        tools: &Toolset,
    ) -> Result<(String, Vec<Repair>), Refusal> {
        let view = tool.wire().map_or(tool.schema(), |wire| wire.shape()).view();
        let root = Place { certain: view.root(), possible: view.root() };
        let mut writer =
            JsonWriter { view: &view, tools, path: Path::root(), json: String::new(), repairs: Vec::new() };
        match self {
            Self::Json(json) => writer.json = json.into_owned(),
            Self::Unmarked(json) => writer.unmarked(json, root)?,
            Self::Members(members) => writer.object(&members, root)?,
        }
        Ok((writer.json, writer.repairs))
    }
}

/// What the schema says of one place in the arguments.
#[derive(Clone, Copy)]
struct Place<'v> {
    /// What holds whichever branches the objects around it take.
    certain: &'v Shape,
    /// What any of those branches says.
    possible: &'v Shape,
}

struct JsonWriter<'v> {
    view: &'v SchemaView<'v>,
    tools: &'v Toolset,
    path: Path,
    json: String,
    repairs: Vec<Repair>,
}

impl<'v> JsonWriter<'v> {
    fn types(&self, place: Place) -> Types {
        let of_branches = place.possible.roots.iter().map(|&node| self.view.graph().kinds(node));
        place.certain.kinds & of_branches.reduce(|all, kinds| all | kinds).unwrap_or(Types::ANY)
    }

    fn member(&self, object: Place<'v>, key: &str) -> Place<'v> {
        let possible = self.view.member_named(self.view.widen(object.possible), key);
        Place { certain: self.view.member_named(object.certain, key), possible }
    }

    fn ambiguous(&self) -> Refusal {
        let actual = "text that may be a string or another value";
        refusal(Code::Ambiguous, self.path.clone(), "given in a call whose arguments are JSON", actual)
    }

    /// Takes `json` if none of its values can have been a string, or have held one.
    fn unmarked(&mut self, json: String, place: Place<'v>) -> Result<(), Refusal> {
        let arguments: Value = json.parse()?;
        for (key, value) in arguments.as_object().into_iter().flat_map(|members| members.iter()) {
            let may_be_string = self.types(self.member(place, key)).overlaps(Types::STRING);
            if may_be_string || Types::of(value).overlaps(Types::CONTAINER) {
                self.path.push(key);
                return Err(self.ambiguous());
            }
        }
        self.json = json;
        Ok(())
    }

    fn object(&mut self, members: &[Member], place: Place<'v>) -> Result<(), Refusal> {
        self.json.push('{');
        for (position, (key, argument)) in members.iter().enumerate() {
            self.json.push_str(if position > 0 { "," } else { "" });
            write_string(key, &mut self.json);
            self.json.push(':');
            self.path.push(*key);
            self.value(argument, self.member(place, key))?;
            self.path.pop();
        }
        self.json.push('}');
        Ok(())
    }

    fn array(&mut self, items: &[Member], place: Place<'v>) -> Result<(), Refusal> {
        self.json.push('[');
        for (position, (_, argument)) in items.iter().enumerate() {
            self.json.push_str(if position > 0 { "," } else { "" });
            let item = |array| self.view.item(array, &Value::Null, position, items.len());
            let place =
                Place { certain: item(place.certain), possible: item(self.view.widen(place.possible)) };
            self.path.push(position);
            self.value(argument, place)?;
            self.path.pop();
        }
        self.json.push(']');
        Ok(())
    }

    fn value(&mut self, argument: &Argument, place: Place<'v>) -> Result<(), Refusal> {
        let types = self.types(place);
        match *argument {
            Argument::String(text) => write_string(text, &mut self.json),
            Argument::Json(text) => {
                let not_json =
                    |_| refusal(Code::Syntax, self.path.clone(), "JSON, or marked as a string", "neither");
                let value = Value::read(text, MAX_DEPTH).map_err(not_json)?;
                value.write(&mut self.json);
            }
            Argument::Content("") if types.overlaps(Types::CONTAINER) => {
                match types & (Types::CONTAINER | Types::STRING) {
                    Types::ARRAY => self.json.push_str("[]"),
                    Types::OBJECT => self.json.push_str("{}"),
                    _ => return Err(self.ambiguous()),
                }
            }
            Argument::Raw(text) | Argument::Content(text) => self.raw(text, text, place)?,
            Argument::RawPython(text) => {
                let is_json = Value::read(text, MAX_DEPTH).is_ok();
                let python =
                    (!is_json).then(|| literal::whole_python(Cursor::new(text, 0, self.tools))).flatten();
                self.raw(text, python.as_deref().unwrap_or(text), place)?;
            }
            Argument::Elements(ref elements) => {
                let are_items =
                    elements.iter().all(|(key, _)| *key == "item") && types.overlaps(Types::ARRAY);
                match are_items {
                    true if elements.len() == 1 && types.overlaps(Types::OBJECT) => {
                        return Err(self.ambiguous());
                    }
                    true => self.array(elements, place)?,
                    false => self.object(elements, place)?,
                }
            }
        }
        Ok(())
    }

    /// Writes the value that `text` stands for. It is `json` if it is not a string.
    fn raw(&mut self, text: &str, json: &str, place: Place<'v>) -> Result<(), Refusal> {
        let types = self.types(place);
        let may_be_other = types.overlaps(Types::JSON & !Types::STRING);
        match may_be_other.then(|| Value::read(json, MAX_DEPTH).ok()).flatten() {
            Some(value) if !types.overlaps(Types::STRING) => value.write(&mut self.json),
            Some(value) if value.as_str().is_none() && types.overlaps(Types::of(&value)) => {
                if self.view.allows(place.certain, &text.into()) {
                    // The model has no other way to write null for a string that may be null.
                    if !value.is_null() || text.trim() != text {
                        return Err(self.ambiguous());
                    }
                    let (code, path) = (RepairCode::StringToNull, self.path.clone());
                    self.repairs.push(Repair { code, path, was: text.into() });
                }
                value.write(&mut self.json);
            }
            _ => write_string(text, &mut self.json),
        }
        Ok(())
    }
}
