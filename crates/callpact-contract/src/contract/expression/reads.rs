//! Which parts of a value an expression can look at.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

use super::{ENVIRONMENT, ExpressionUse, IN_ORDER};
use crate::contract::{Part, Pointer};

/// Names that stand for types, as in `type(x) == string`.
const TYPE_NAMES: [&str; 12] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
    "google",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    Whole,
    Parent,
    Current,
}

impl Variable {
    pub(super) const ALL: [Self; 3] = [Self::Whole, Self::Parent, Self::Current];

    pub(super) const fn name(self) -> &'static str {
        match self {
            Self::Whole => "self",
            Self::Parent => "parent",
            Self::Current => "value",
        }
    }

    /// How many steps of a path of `length` steps lead to it.
    pub(super) const fn depth(self, length: usize) -> usize {
        match self {
            Self::Whole => 0,
            Self::Parent => length.saturating_sub(1),
            Self::Current => length,
        }
    }
}

/// How much of a place is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// Whether it is there.
    Presence,
    /// A scalar, or the keys and length of a container.
    Surface,
    Whole,
}

#[derive(Clone, Debug)]
pub(super) struct VariableRead {
    pub(super) variable: Variable,
    pub(super) pointer: Pointer,
    pub(super) depth: Depth,
}

impl VariableRead {
    /// The place in the whole value, for an expression that stands at `at`.
    pub(super) fn place(&self, at: &Pointer) -> Pointer {
        at[..self.variable.depth(at.len())].iter().chain(self.pointer.iter()).cloned().collect()
    }
}

type VariablePath = (Variable, Pointer);
/// A name that does not exist, and the message for it.
type UnknownName = (String, String);

/// Checks the names in `tree` and makes its loops run in a fixed order. Gives what it reads, and how
/// deep it nests.
pub(super) fn study(
    tree: &mut IdedExpr,
    used_in: ExpressionUse,
) -> Result<(Vec<VariableRead>, usize), UnknownName> {
    let variables = if used_in == ExpressionUse::Step { &Variable::ALL[..] } else { &Variable::ALL[..1] };
    let names = variables.iter().map(|&it| (it.name().to_owned(), Some((it, Pointer::default())))).collect();
    let mut finder = ReadFinder { names, reads: Vec::new(), level: 0, height: 0 };
    finder.visit(tree, Depth::Whole)?;
    Ok((finder.reads, finder.height))
}

struct ReadFinder {
    /// The names in scope, innermost last, each with the place that it stands for.
    names: Vec<(String, Option<VariablePath>)>,
    reads: Vec<VariableRead>,
    level: usize,
    height: usize,
}

impl ReadFinder {
    fn note(&mut self, place: Option<VariablePath>, depth: Depth) {
        self.reads.extend(place.map(|(variable, pointer)| VariableRead { variable, pointer, depth }));
    }

    fn visit(&mut self, tree: &mut IdedExpr, depth: Depth) -> Result<(), UnknownName> {
        let place = self.place(tree)?;
        self.note(place, depth);
        Ok(())
    }

    /// The place that `tree` names. If it names none, what it reads is noted.
    fn place(&mut self, tree: &mut IdedExpr) -> Result<Option<VariablePath>, UnknownName> {
        self.level += 1;
        self.height = self.height.max(self.level);
        let place = callpact::schema::with_stack(|| self.node(tree));
        self.level -= 1;
        place
    }

    fn node(&mut self, tree: &mut IdedExpr) -> Result<Option<VariablePath>, UnknownName> {
        match &mut tree.expr {
            Expr::Ident(name) => return self.look_up(name),
            Expr::Select(select) => {
                let place = inside(self.place(&mut select.operand)?, Part::Key(select.field.as_str().into()));
                if !select.test {
                    return Ok(place);
                }
                self.note(place, Depth::Presence);
            }
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(walk) => {
                let range = self.place(&mut walk.iter_range)?;
                self.note(range.clone(), Depth::Surface);
                self.visit(&mut walk.accu_init, Depth::Whole)?;
                let outer = self.names.len();
                self.names.push((walk.accu_var.clone(), None));
                self.names.push((walk.iter_var.clone(), inside(range, Part::Every)));
                for part in [&mut walk.loop_cond, &mut walk.loop_step, &mut walk.result] {
                    self.visit(part, Depth::Whole)?;
                }
                self.names.truncate(outer);
                let args = vec![std::mem::take(&mut walk.iter_range)];
                walk.iter_range.expr =
                    Expr::Call(CallExpr { func_name: IN_ORDER.into(), target: None, args });
            }
            Expr::List(list) => {
                for item in &mut list.elements {
                    self.visit(item, Depth::Whole)?;
                }
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit(&mut entry.key, Depth::Whole)?;
                        self.visit(&mut entry.value, Depth::Whole)?;
                    }
                }
            }
            Expr::Struct(message) => {
                let name = message.type_name.clone();
                return Err((
                    name.clone(),
                    format!("there is no type `{name}`: write a map, as in {{'a': 1}}"),
                ));
            }
            Expr::Literal(_) | Expr::Unspecified => {}
        }
        Ok(None)
    }

    fn look_up(&self, name: &str) -> Result<Option<VariablePath>, UnknownName> {
        match self.names.iter().rfind(|(known, _)| known == name) {
            Some((_, place)) => Ok(place.clone()),
            None if TYPE_NAMES.contains(&name) => Ok(None),
            None => {
                Err((name.to_owned(), format!("`{name}` is not defined: a key is read as `self.{name}`")))
            }
        }
    }

    fn call(&mut self, call: &mut CallExpr) -> Result<Option<VariablePath>, UnknownName> {
        let name = call.func_name.as_str();
        if let (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [holder, index]) =
            (name, &mut call.args[..])
        {
            let part = match &index.expr {
                Expr::Literal(LiteralValue::String(key)) => Part::Key(key.inner().into()),
                _ => Part::Every,
            };
            self.visit(index, Depth::Whole)?;
            return Ok(inside(self.place(holder)?, part));
        }
        let is_declared = |name: &str| ENVIRONMENT.function(name).is_some();
        let is_qualified = call.target.as_ref().is_some_and(
            |target| matches!(&target.expr, Expr::Ident(space) if is_declared(&format!("{space}.{name}"))),
        );
        let is_operator = !name.starts_with(|first: char| first.is_ascii_alphabetic());
        if !(is_operator || is_qualified || is_declared(name) || matches!(name, "or" | "orValue")) {
            return Err((name.to_owned(), format!("CEL has no function `{name}`")));
        }
        let depth = if name == "size" { Depth::Surface } else { Depth::Whole };
        let target = call.target.as_deref_mut().filter(|_| !is_qualified);
        for argument in target.into_iter().chain(&mut call.args) {
            self.visit(argument, depth)?;
        }
        Ok(None)
    }
}

fn inside(place: Option<VariablePath>, part: Part) -> Option<VariablePath> {
    place.map(|(variable, pointer)| (variable, pointer.join([part])))
}
