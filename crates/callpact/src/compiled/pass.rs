//! One run of a program over text: its state, the choice of a check, and arrays.

use super::Clean;
use super::edits::{Edit, Edits};
use super::failure_tree::FailedContainer;
use super::program::{ANY_LIST, ANY_OBJECT, Kind, List, Op, Program};
use crate::json::token::{skip_indentation, skip_space};
use crate::json::vector;
use crate::schema::Graph;
use crate::{Accepted, Limits, Outcome, Refusal};

/// The offset after a value that passed, or the offset that was reached before it failed.
pub(super) type Scan = Result<usize, usize>;

/// How many times over the text may be read again before the interpreter, which remembers, takes over.
pub(super) const REREADS: usize = 12;
const SPARE_BYTES: usize = 32 << 10;
/// `parse` has a budget for repairs. Below this many bytes, the defaults of one text are sure to be within it.
const DEFAULT_BYTES: usize = 128 << 20;

/// The state of one pass.
///
/// A failure shows that the value breaks the check (or is not JSON), unless `unsure` is set.
pub(super) struct Pass<'a> {
    pub(super) program: &'a Program,
    pub(super) graph: &'a Graph,
    pub(super) text: &'a str,
    pub(super) unsure: bool,
    /// Whether a number may have an exponent, or more than 15 characters.
    pub(super) has_long_number: bool,
    /// How many bytes have been read a second time.
    reread: usize,
    /// How many compound checks are running, which take stack without going deeper into the value.
    pub(super) compounds: usize,
    /// Hashes of the open objects' keys that have no bit of their own.
    pub(super) keys: Vec<u64>,
    pub(super) edits: Vec<Edit>,
    /// The containers in which a part has failed, from the innermost out.
    pub(super) failed: Vec<FailedContainer>,
    /// An upper bound on the bytes that the defaults and their paths take.
    default_bytes: usize,
    /// How deep the whole text may nest.
    pub(super) depth_limit: usize,
}

impl Program {
    /// The result, only if `text` is `clean`, which is what the program was compiled for. `None` says nothing.
    #[inline]
    pub(crate) fn accept<'t>(
        &self,
        graph: &Graph,
        text: &'t str,
        limits: &Limits,
        clean: Clean,
    ) -> Option<Accepted<'t>> {
        self.prefetch();
        let mut pass = Pass::new(self, graph, text, limits.depth());
        pass.run().then(|| pass.accepted(text, clean))
    }

    /// Starts to fetch what the pass reads first. Among many schemas, each is out of the cache when its turn comes, and
    /// the waits for its tables then overlap.
    #[inline(always)]
    pub(crate) fn prefetch(&self) {
        vector::prefetch::<2>(self.root_check_address);
        vector::prefetch::<6>(self.root_fields_address);
        vector::prefetch::<2>(self.words.as_ptr().addr());
    }

    /// What `validate` gives, or `None` where the interpreter needs the whole value.
    #[inline]
    pub(crate) fn validate<'t>(&self, graph: &Graph, text: &'t str, limits: &Limits) -> Option<Outcome<'t>> {
        let mut pass = Pass::new(self, graph, text, limits.depth());
        match pass.run() {
            true => Some(Ok(pass.accepted(text, Clean::Valid))),
            false => Some(Err(Refusal::new(pass.errors(limits)?))),
        }
    }
}

/// Whether an object's first member has white space before its key or its value.
///
/// This only picks the copy of the checks that expects it, as `SPACED`. Both take any text.
#[inline(always)]
fn is_spaced(bytes: &[u8]) -> bool {
    bytes.get(1) != Some(&b'"') || bytes.get(vector::next_special(bytes, 2) + 2) == Some(&b' ')
}

/// The first byte of the next token, or zero at the end, and its offset.
#[inline(always)]
pub(super) fn peek<const SPACED: bool>(bytes: &[u8], at: usize) -> (u8, usize) {
    match bytes.get(at) {
        Some(&byte) if byte > b' ' => (byte, at),
        Some(&space) if SPACED => {
            let next = match space {
                b' ' => at + 1,
                b'\n' => skip_indentation(bytes, at + 1),
                _ => at,
            };
            match bytes.get(next) {
                Some(&byte) if byte > b' ' => (byte, next),
                _ => {
                    std::hint::cold_path();
                    peek_past_space(bytes, next)
                }
            }
        }
        _ => {
            std::hint::cold_path();
            match bytes.get(at..at + 2) {
                Some(&[b' ', byte]) if byte > b' ' => (byte, at + 1),
                _ => peek_past_space(bytes, at),
            }
        }
    }
}

#[inline(never)]
fn peek_past_space(bytes: &[u8], at: usize) -> (u8, usize) {
    let at = skip_space(bytes, at);
    (bytes.get(at).copied().unwrap_or(0), at)
}

impl<'a> Pass<'a> {
    #[inline]
    pub(super) fn new(program: &'a Program, graph: &'a Graph, text: &'a str, depth_limit: usize) -> Self {
        let (keys, edits) = (Vec::new(), Vec::new());
        Self {
            program,
            graph,
            text,
            unsure: false,
            has_long_number: false,
            reread: 0,
            compounds: 0,
            keys,
            edits,
            failed: Vec::new(),
            default_bytes: 0,
            depth_limit,
        }
    }

    /// Whether the whole text passes.
    #[inline(always)]
    fn run(&mut self) -> bool {
        let (program, bytes, depth) = (self.program, self.text.as_bytes(), self.depth_limit);
        let scan = match program.root {
            Op::Object(at) if bytes.first() == Some(&b'{') => match is_spaced(bytes) {
                true => self.object::<true>(&program.objects[at as usize], 0, depth),
                false => self.object::<false>(&program.objects[at as usize], 0, depth),
            },
            root => self.any_value(root, 0, depth),
        };
        scan.is_ok_and(|end| skip_space(bytes, end) == bytes.len())
    }

    /// The result for `text`, which is the pass's own, once it has passed.
    #[inline(always)]
    fn accepted<'t>(&mut self, text: &'t str, clean: Clean) -> Accepted<'t> {
        let mut accepted = Accepted::clean(text);
        if !self.edits.is_empty() {
            let edits =
                Edits { list: std::mem::take(&mut self.edits), defaults: self.program.defaults.clone() };
            accepted = Accepted::edited(text, edits, clean);
        }
        accepted.has_only_short_numbers = !self.has_long_number;
        accepted
    }

    /// Accounts for `bytes` more of defaults or of their paths.
    pub(super) fn charge_defaults(&mut self, bytes: usize, at: usize) -> Result<(), usize> {
        self.default_bytes = self.default_bytes.saturating_add(bytes);
        if self.default_bytes > DEFAULT_BYTES { self.give_up(at) } else { Ok(()) }
    }

    #[cold]
    pub(super) fn give_up<T>(&mut self, at: usize) -> Result<T, usize> {
        self.unsure = true;
        Err(at)
    }

    /// Accounts for reading `start..end` once more.
    #[inline]
    pub(super) fn charge(&mut self, start: usize, end: usize) -> Result<(), usize> {
        self.reread += end.saturating_sub(start) + 8;
        if self.reread > self.text.len().saturating_mul(REREADS) + SPARE_BYTES {
            self.give_up(end)
        } else {
            Ok(())
        }
    }

    /// [`value`](Self::value), for the places that are not worth a copy of it.
    #[inline(never)]
    pub(super) fn any_value(&mut self, op: Op, at: usize, depth: usize) -> Scan {
        self.value::<false>(self.text.as_bytes(), &op, at, depth)
    }

    /// Checks the value that starts at `at` or after white space. It may nest `depth` deep.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value<const SPACED: bool>(
        &mut self,
        bytes: &[u8],
        op: &Op,
        at: usize,
        depth: usize,
    ) -> Scan {
        let program = self.program;
        let (first, at) = peek::<SPACED>(bytes, at);
        let mut op = op;
        loop {
            return match *op {
                Op::Text { node, shortest, longest } if first == b'"' => {
                    self.text(bytes, node, shortest..=longest, at)
                }
                Op::Number { fractions, is_free, node, least, most } => {
                    match self.usual_number(bytes, fractions, least..=most, at) {
                        Some(end) => Ok(end),
                        None => self.other_number(node, is_free, least..=most, at),
                    }
                }
                Op::Literal { node, words: (start, end), are_all } => {
                    self.literal(bytes, node, &program.words[start as usize..end as usize], are_all, at)
                }
                Op::Boolean => super::scalar::boolean(bytes, at),
                Op::Null => super::scalar::null(bytes, at),
                Op::RuledText(node) if first == b'"' => self.ruled_text(node, at),
                Op::Object(object_check) if first == b'{' => {
                    self.object::<SPACED>(&program.objects[object_check as usize], at, depth)
                }
                Op::List(list) if first == b'[' => {
                    self.array::<SPACED>(&program.lists[list as usize], at, depth)
                }
                Op::Tagged(union) if first == b'{' => {
                    self.tagged::<SPACED>(&program.tagged[union as usize], at, depth)
                }
                Op::ByKind(table) => {
                    op = &program.by_kind[table as usize][Kind::of(first) as usize];
                    continue;
                }
                Op::Any => {
                    op = &ANY_BY_KIND[Kind::of(first) as usize];
                    continue;
                }
                Op::Compound(it) => self.compound(&program.compounds[it as usize], at, depth),
                Op::Unsure => self.give_up(at),
                Op::Never
                | Op::Text { .. }
                | Op::RuledText(_)
                | Op::Object(_)
                | Op::List(_)
                | Op::Tagged(_) => Err(at),
            };
        }
    }

    #[inline(never)]
    fn array<const SPACED: bool>(&mut self, list: &List, open: usize, depth: usize) -> Scan {
        let bytes = self.text.as_bytes();
        let Some(depth) = depth.checked_sub(1) else { return self.give_up(open) };
        let (mut next, mut at) = peek::<SPACED>(bytes, open + 1);
        let mut count = 0;
        if next != b']' {
            loop {
                let op = list.prefix.get(count).unwrap_or(&list.rest);
                let end = match self.value::<SPACED>(bytes, op, at, depth) {
                    Ok(end) => end,
                    Err(reached) => {
                        return self
                            .fail_inside(FailedContainer { open, passed_items: count, resume: at }, reached);
                    }
                };
                count += 1;
                (next, at) = peek::<SPACED>(bytes, end);
                if next != b',' {
                    break;
                }
                at += 1;
            }
        }
        if next != b']' || !list.length.contains(count) {
            return Err(at);
        }
        if count < list.filled_below { self.give_up(at) } else { Ok(at + 1) }
    }
}

static ANY_BY_KIND: [Op; 6] = {
    let node = crate::schema::NodeId::ANY;
    let number = Op::Number { fractions: true, is_free: true, node, least: i64::MIN, most: i64::MAX };
    [Op::Null, Op::Boolean, number, Op::Text { node, shortest: 0, longest: usize::MAX }, ANY_LIST, ANY_OBJECT]
};
