//! A tree of only the parts that fail, so that a refusal costs little more than an acceptance.

use super::pass::Pass;
use super::program::{Kind, List, Op, Program, Shape};
use crate::Limits;
use crate::check::{Error, Input, Run, View};
use crate::json::{Map, Scanner, Text, Value};
use crate::schema::Graph;

/// A value in which the parts that have passed their only check are left out.
#[derive(Clone)]
enum Sketch {
    Proven,
    Scalar(Value),
    Array(Vec<Sketch>),
    Object(Map<Sketch>),
}

impl Program {
    /// The interpreter's errors for `text`, or `None` where it needs the whole value.
    pub(crate) fn errors(&self, graph: &Graph, text: &str, limits: &Limits) -> Option<Vec<Error>> {
        if self.converts {
            return None;
        }
        let mut scanner = Scanner::new(text);
        let sketch = Pass::new(self, graph, text).sketch_failure(self.root, &mut scanner, limits.depth())?;
        scanner.finish().ok()?;
        Run::new(graph, *limits).check(graph.root(), &sketch).err()
    }
}

impl<'a> Pass<'a> {
    fn sketch(&mut self, op: Op, scanner: &mut Scanner<'a>, depth: usize) -> Option<Sketch> {
        match self.attempt(op, scanner.offset(), depth).ok()? {
            Some(end) => {
                *scanner = Scanner::starting_at(self.text, end);
                Some(Sketch::Proven)
            }
            None => self.sketch_failure(op, scanner, depth),
        }
    }

    /// Only a plain list or shape is known to check each part once; any other value is built whole.
    fn sketch_failure(&mut self, mut op: Op, scanner: &mut Scanner<'a>, depth: usize) -> Option<Sketch> {
        let (program, first) = (self.program, scanner.peek()?);
        while let Op::ByKind(table) = op {
            op = program.by_kind[table as usize][Kind::of(first) as usize];
        }
        match (op, first) {
            (Op::List(at), b'[') => {
                self.sketch_array(&program.lists[at as usize], scanner, depth.checked_sub(1)?)
            }
            (Op::Shape(at), b'{') if program.shapes[at as usize].key_rules.is_empty() => {
                self.sketch_object(&program.shapes[at as usize], scanner, depth.checked_sub(1)?)
            }
            _ => scanner.value(depth).ok().map(Sketch::from_value),
        }
    }

    fn sketch_array(&mut self, list: &List, scanner: &mut Scanner<'a>, depth: usize) -> Option<Sketch> {
        let mut items = Vec::new();
        let mut more = scanner.enter(b']');
        while more {
            items.push(self.sketch(*list.prefix.get(items.len()).unwrap_or(&list.rest), scanner, depth)?);
            more = scanner.more(b']').ok()?;
        }
        Some(Sketch::Array(items))
    }

    fn sketch_object(&mut self, shape: &Shape, scanner: &mut Scanner<'a>, depth: usize) -> Option<Sketch> {
        let mut members = Map::with_capacity(shape.named.len().min(16));
        let mut more = scanner.enter(b'}');
        while more {
            let key = Text::new(scanner.key().ok()?);
            let op = shape.named.get(&key).and_then(|named| named.op).unwrap_or(shape.undeclared);
            if members.insert(key, self.sketch(op, scanner, depth)?).is_some() {
                return None;
            }
            more = scanner.more(b'}').ok()?;
        }
        Some(Sketch::Object(members))
    }
}

impl Input for Sketch {
    fn view(&self) -> View<'_, Self> {
        match self {
            Self::Scalar(Value::Bool(flag)) => View::Bool(*flag),
            Self::Scalar(Value::Number(number)) => View::Number(number),
            Self::Scalar(Value::String(text)) => View::String(text),
            Self::Scalar(_) => View::Null,
            Self::Array(items) => View::Array(items),
            Self::Object(members) => View::Object(members),
            Self::Proven => View::Foreign("valid"),
        }
    }

    fn is_proven(&self) -> bool {
        matches!(self, Self::Proven)
    }

    fn from_value(value: Value) -> Self {
        match value {
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from_value).collect()),
            Value::Object(members) => {
                Self::Object(members.into_iter().map(|(key, value)| (key, Self::from_value(value))).collect())
            }
            scalar => Self::Scalar(scalar),
        }
    }

    fn from_items(items: Vec<Self>) -> Self {
        Self::Array(items)
    }

    fn from_members(members: Map<Self>) -> Self {
        Self::Object(members)
    }
}
