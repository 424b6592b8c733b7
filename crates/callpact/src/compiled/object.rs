//! Objects in the single pass.

use std::hash::{BuildHasher, Hasher};

use super::edits::Edit;
use super::failure_tree::FailedContainer;
use super::pass::{Pass, Scan, peek};
use super::program::{ObjectCheck, Op};
use super::word::{Word, window};
use crate::json::{Scanner, Segment, Value, vector};

/// Up to this many keys, comparing each pair is quicker than sorting.
const FEW_KEYS: usize = 8;

/// The state for the members whose keys were scanned, because no [`Word`] matched them.
struct OtherMembers {
    /// Where this object's hashes start among the pass's.
    keys: usize,
    /// Bits for the shape's first 64 keys.
    seen: u64,
    wanted_later: usize,
}

impl Pass<'_> {
    #[inline(never)]
    pub(super) fn object<const SPACED: bool>(
        &mut self,
        object_check: &ObjectCheck,
        open: usize,
        depth: usize,
    ) -> Scan {
        let bytes = self.text.as_bytes();
        let Some(depth) = depth.checked_sub(1) else { return self.give_up(open) };
        let fields = &object_check.fields[..];
        let mut others = None;
        let (mut seen, mut expected) = (0_u64, 0);
        let (mut next, mut at) = peek::<SPACED>(bytes, open + 1);
        if next != b'}' {
            loop {
                if SPACED {
                    at = peek::<true>(bytes, at).1;
                }
                // Models mostly write keys in the declared order.
                let mut ahead = window(bytes, at);
                let position = match fields.get(expected) {
                    Some((word, _)) if word.stands_at(ahead, bytes, at) => Some(expected),
                    _ => {
                        std::hint::cold_path();
                        if ahead as u8 != b'"' {
                            at = peek::<SPACED>(bytes, at).1;
                            ahead = window(bytes, at);
                        }
                        find_field(fields, object_check.field_bits & !seen, expected, ahead, bytes, at)
                    }
                };
                let end = match position.and_then(|position| Some((position, fields.get(position)?))) {
                    Some((position, (word, op))) => {
                        if seen >> position & 1 != 0 {
                            return self.give_up(at);
                        }
                        seen |= 1 << position;
                        expected = position + 1;
                        match self.value::<SPACED>(bytes, op, at + word.len(), depth) {
                            Ok(end) => end,
                            Err(reached) => {
                                return self.fail_inside(
                                    FailedContainer { open, passed_items: 0, resume: open },
                                    reached,
                                );
                            }
                        }
                    }
                    None => self.other_member::<SPACED>(object_check, &mut others, at, depth)?,
                };
                (next, at) = peek::<SPACED>(bytes, end);
                if next != b',' {
                    break;
                }
                at += 1;
            }
        }
        if next != b'}' {
            return Err(at);
        }
        if others.is_none() && seen & object_check.wanted == object_check.wanted && object_check.is_unsized()
        {
            return Ok(at + 1);
        }
        self.close_object(object_check, seen, others, at, depth)
    }

    /// A member whose key is none of the fields. The short way is for the entries of a map.
    #[inline(never)]
    fn other_member<const SPACED: bool>(
        &mut self,
        object_check: &ObjectCheck,
        others: &mut Option<OtherMembers>,
        start: usize,
        depth: usize,
    ) -> Scan {
        let bytes = self.text.as_bytes();
        if !object_check.is_plain_map || bytes.get(start) != Some(&b'"') {
            return self.any_member(object_check, others, start, depth);
        }
        let close = vector::next_special(bytes, start + 1);
        if bytes.get(close..close + 2) != Some(b"\":") {
            return self.any_member(object_check, others, start, depth);
        }
        others.get_or_insert(OtherMembers { keys: self.keys.len(), seen: 0, wanted_later: 0 });
        self.note_key(&bytes[start + 1..close]);
        let earlier_edits = self.edits.len();
        let end = self.value::<SPACED>(bytes, &object_check.undeclared, close + 2, depth)?;
        self.charge_key(earlier_edits, close - start, end)
    }

    #[inline(always)]
    fn note_key(&mut self, key: &[u8]) {
        if self.keys.capacity() == 0 {
            self.keys = Vec::with_capacity(32);
        }
        let mut hasher = self.program.hasher.build_hasher();
        hasher.write(key);
        self.keys.push(hasher.finish());
    }

    /// Accounts for a key of the input, which is in the path of each default since `earlier_edits`.
    #[inline(always)]
    fn charge_key(&mut self, earlier_edits: usize, key_bytes: usize, end: usize) -> Scan {
        if self.edits.len() > earlier_edits {
            self.charge_defaults((self.edits.len() - earlier_edits).saturating_mul(key_bytes), end)?;
        }
        Ok(end)
    }

    /// Whether `key`, whose text is at `start`, passes `op`.
    #[inline]
    fn key_passes(&mut self, op: Op, key: &str, start: usize) -> Result<bool, usize> {
        if let Op::RuledText(node) = op
            && let Some(rules) = &self.graph[node].string
        {
            return rules.allows(key).or_else(|_| self.give_up(start));
        }
        Ok(self.attempt(op, start, 0)?.is_some())
    }

    #[inline(never)]
    fn any_member(
        &mut self,
        object_check: &ObjectCheck,
        others: &mut Option<OtherMembers>,
        start: usize,
        depth: usize,
    ) -> Scan {
        let mut scanner = Scanner::starting_at(self.text, start);
        let key = scanner.key().map_err(|error| error.offset)?;
        let at = scanner.offset();
        let others = others.get_or_insert(OtherMembers { keys: self.keys.len(), seen: 0, wanted_later: 0 });
        let position = object_check.named.position(&key);
        let named = position.map(|position| &object_check.named.entries()[position].1);
        match position {
            Some(position @ ..64) if others.seen >> position & 1 != 0 => return self.give_up(at),
            Some(position @ ..64) => others.seen |= 1 << position,
            _ => {
                self.note_key(key.as_bytes());
                others.wanted_later += usize::from(named.is_some_and(|named| named.wanted));
            }
        }
        // A key is a JSON string, so it is checked like a value.
        if object_check.names != Op::Any {
            self.any_value(object_check.names, start, 0)?;
        }
        let earlier_edits = self.edits.len();
        let mut end = named.and_then(|named| named.op).map(|op| self.any_value(op, at, depth)).transpose()?;
        for &(key_op, value) in &object_check.key_rules {
            if self.key_passes(key_op, &key, start)? {
                self.charge(at, end.unwrap_or(at))?;
                let is_second_check = end.replace(self.any_value(value, at, depth)?).is_some();
                if is_second_check && self.edits.len() > earlier_edits {
                    return self.give_up(at);
                }
            }
        }
        let end = match end {
            Some(end) => end,
            None if object_check.strips => {
                let end = self.any_value(Op::Any, at, depth)?;
                self.edits.push(Edit::Strip { start, end });
                return Ok(end);
            }
            None => self.any_value(object_check.undeclared, at, depth)?,
        };
        self.charge_key(earlier_edits, key.len(), end)
    }

    #[inline(never)]
    fn close_object(
        &mut self,
        object_check: &ObjectCheck,
        seen: u64,
        others: Option<OtherMembers>,
        close: usize,
        depth: usize,
    ) -> Scan {
        let others = others.unwrap_or(OtherMembers { keys: self.keys.len(), seen: 0, wanted_later: 0 });
        let hashes = &mut self.keys[others.keys..];
        // Equal hashes may be two keys or one; the interpreter finds out.
        let repeats = seen & others.seen != 0 || has_equal_hashes(hashes);
        let seen = seen | others.seen;
        let size = seen.count_ones() as usize + hashes.len();
        self.keys.truncate(others.keys);
        if repeats {
            self.give_up(close)
        } else if seen & object_check.required != object_check.required || !object_check.size.contains(size) {
            Err(close)
        } else if others.wanted_later != object_check.wanted_later {
            self.give_up(close)
        } else {
            self.fill(object_check, object_check.wanted & !seen, close, depth)
        }
    }

    /// Notes the default of each key that has a bit in `absent`. The defaults may nest `depth` deep.
    #[inline]
    fn fill(&mut self, object_check: &ObjectCheck, mut absent: u64, close: usize, depth: usize) -> Scan {
        if absent & !object_check.fillable != 0 {
            return self.give_up(close);
        }
        if absent == 0 {
            return Ok(close + 1);
        }
        let path_bytes = (self.depth_limit - depth) * (size_of::<Segment>() + self.program.longest_key);
        while absent != 0 {
            let earlier = object_check.fillable & ((1 << absent.trailing_zeros()) - 1);
            let position = object_check.first_default + earlier.count_ones() as usize;
            let default = &self.program.defaults[position];
            if default.nesting > depth {
                return self.give_up(close);
            }
            self.charge_defaults(path_bytes + default.member.len() * size_of::<Value>(), close)?;
            self.edits.push(Edit::Fill { close, default: position });
            absent &= absent - 1;
        }
        Ok(close + 1)
    }
}

impl ObjectCheck {
    /// Whether the bits of the first 64 keys say all that there is to know about presence.
    #[inline(always)]
    fn is_unsized(&self) -> bool {
        self.wanted_later as u64 | self.size.min == 0 && self.size.max.is_none()
    }
}

#[inline]
fn has_equal_hashes(hashes: &mut [u64]) -> bool {
    if hashes.len() <= FEW_KEYS {
        return (1..hashes.len()).any(|at| hashes[..at].contains(&hashes[at]));
    }
    hashes.sort_unstable();
    hashes.windows(2).any(|pair| pair[0] == pair[1])
}

/// The position of the unseen field whose word stands at `at`: the nearest from `expected` on, or else before it.
#[inline(always)]
fn find_field(
    fields: &[(Word, Op)],
    unseen: u64,
    expected: usize,
    ahead: u128,
    bytes: &[u8],
    at: usize,
) -> Option<usize> {
    let mut later = unseen & u64::MAX.unbounded_shl(expected as u32);
    let mut earlier = unseen ^ later;
    let stands =
        |position: u32| fields.get(position as usize).is_some_and(|it| it.0.stands_at(ahead, bytes, at));
    while later != 0 {
        if stands(later.trailing_zeros()) {
            return Some(later.trailing_zeros() as usize);
        }
        later &= later - 1;
    }
    while earlier != 0 {
        if stands(earlier.ilog2()) {
            return Some(earlier.ilog2() as usize);
        }
        earlier ^= 1 << earlier.ilog2();
    }
    None
}
