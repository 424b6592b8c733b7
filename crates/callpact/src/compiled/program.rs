//! The compiled form of a schema.

use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

use super::defaults::KeyDefault;
use super::short_numbers::ShortNumbers;
use super::word::Word;
use crate::json::{Map, Text};
use crate::schema::{Count, NodeId};

/// The check of one value. A number in it is a position in the [`Program`]'s table for that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Op {
    Any,
    Never,
    /// Only the interpreter can say: the output may differ from the input, or a callback must run.
    Unsure,
    Null,
    Boolean,
    /// A string with no rule but its length, which holds for certain between these sizes in bytes.
    Text {
        node: NodeId,
        shortest: usize,
        longest: usize,
    },
    /// A string with patterns or formats.
    RuledText(NodeId),
    /// One of the node's scalar literals, of which the words in this range are the strings.
    Literal {
        node: NodeId,
        words: (u32, u32),
        /// Whether no string is left out of the words.
        are_all: bool,
    },
    /// A number. The rules hold for certain from `least` to `most`.
    Number {
        fractions: bool,
        /// Whether every number is allowed, however it is written.
        is_free: bool,
        node: NodeId,
        least: i64,
        most: i64,
    },
    List(u32),
    Object(u32),
    ByKind(u32),
    Tagged(u32),
    Compound(u32),
}

/// What the first byte of a value tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::Null, Self::Boolean, Self::Number, Self::String, Self::Array, Self::Object];

    /// A byte that starts no value counts as a number, whose check then fails.
    #[inline(always)]
    pub(super) fn of(first: u8) -> Self {
        match first {
            b'"' => Self::String,
            b'{' => Self::Object,
            b'[' => Self::Array,
            b'n' => Self::Null,
            b't' | b'f' => Self::Boolean,
            _ => Self::Number,
        }
    }
}

/// The check of an array.
#[derive(Debug)]
pub(super) struct List {
    pub(super) prefix: Vec<Op>,
    pub(super) rest: Op,
    pub(super) length: Count,
    /// A shorter array has a default appended.
    pub(super) filled_below: usize,
}

impl Default for List {
    fn default() -> Self {
        Self { prefix: Vec::new(), rest: Op::Any, length: Count::ANY, filled_below: 0 }
    }
}

/// The check of an object. What every object needs comes first, to share a cache line.
#[derive(Debug)]
#[repr(C)]
pub(super) struct ObjectCheck {
    /// The first of `named`, in the same order, as far as a [`Word`] can recognise their keys.
    pub(super) fields: Vec<(Word, Op)>,
    /// One bit for each of `fields`.
    pub(super) field_bits: u64,
    pub(super) size: Count,
    /// Bits for the first 64 of `named`: those that are required.
    pub(super) required: u64,
    /// The same for those that are required or have a default to fill.
    pub(super) wanted: u64,
    /// How many of the later ones are wanted.
    pub(super) wanted_later: usize,
    /// Bits for the wanted keys whose defaults are in the program's table, in this order from `first_default` on.
    pub(super) fillable: u64,
    pub(super) first_default: usize,
    /// Whether an undeclared member is left out of the output.
    pub(super) strips: bool,
    /// Whether it names no key, and asks only that each value pass `undeclared`.
    pub(super) is_plain_map: bool,
    /// For each key rule, the check of the key and that of the value.
    pub(super) key_rules: Vec<(Op, Op)>,
    pub(super) names: Op,
    pub(super) undeclared: Op,
    pub(super) named: Map<Named>,
}

/// A key that a [`ObjectCheck`] knows.
#[derive(Debug)]
pub(super) struct Named {
    /// `None` for a key that is required without being declared.
    pub(super) op: Option<Op>,
    pub(super) wanted: bool,
}

impl Default for ObjectCheck {
    fn default() -> Self {
        Self {
            fields: Vec::new(),
            field_bits: 0,
            named: Map::new(),
            required: 0,
            wanted: 0,
            wanted_later: 0,
            fillable: 0,
            first_default: 0,
            strips: false,
            is_plain_map: true,
            key_rules: Vec::new(),
            names: Op::Any,
            undeclared: Op::Any,
            size: Count::ANY,
        }
    }
}

/// A union of objects that one key's string value tells apart.
#[derive(Debug)]
pub(super) struct Tagged {
    pub(super) name: Text,
    pub(super) key: Word,
    /// The key's first byte, if it starts with a letter or the like: then its first quote cannot be a closing one.
    pub(super) initial: Option<u8>,
    /// The first of `by_value`, as words.
    pub(super) cases: Vec<(Word, Op)>,
    pub(super) by_value: Map<Op>,
    /// The whole union, for an object whose tag is not found.
    pub(super) otherwise: Op,
}

/// A check that reads its value more than once, or builds it.
#[derive(Debug)]
pub(super) enum Compound {
    All(Vec<Op>),
    /// An `anyOf` for which it makes no difference which branch passes.
    AnyOf(Vec<Op>),
    /// An `anyOf` whose first valid branch gives the output or runs a callback. The checks are paired as in `OneOf`.
    FirstOf(Vec<(Op, Op)>),
    /// For each branch, its exact check and the one that must hold if it is the only valid branch.
    OneOf(Vec<(Op, Op)>),
    If {
        test: Op,
        then: Op,
        otherwise: Op,
    },
    /// An array whose items all differ.
    Distinct,
    /// A rare keyword, left to the interpreter for this value alone.
    Interpret(NodeId),
}

/// A schema compiled for one meaning of [`Clean`](super::Clean).
#[derive(Debug)]
pub(crate) struct Program {
    pub(super) root: Op,
    /// Where the root's object check and its fields are in memory. These are only for [`prefetch`](Self::prefetch).
    pub(super) root_check_address: usize,
    pub(super) root_fields_address: usize,
    /// A callback must run once, so a schema that has one never interprets part of a value early.
    pub(super) has_callbacks: bool,
    /// Whether the branch of a [`Compound::FirstOf`] that passes is sure to be the one that gives the output.
    pub(super) edits_in_unions: bool,
    pub(super) defaults: Arc<[KeyDefault]>,
    /// The length of the longest declared key.
    pub(super) longest_key: usize,
    /// The first entry of each table is the check that takes any array or object.
    pub(super) lists: Vec<List>,
    pub(super) objects: Vec<ObjectCheck>,
    pub(super) words: Vec<Word>,
    /// By the index of the node, up to the last node that has any.
    pub(super) short_numbers: Vec<ShortNumbers>,
    pub(super) by_kind: Vec<[Op; 6]>,
    pub(super) tagged: Vec<Tagged>,
    pub(super) compounds: Vec<Compound>,
    pub(super) hasher: DefaultHashBuilder,
}

pub(super) const ANY_LIST: Op = Op::List(0);
pub(super) const ANY_OBJECT: Op = Op::Object(0);
