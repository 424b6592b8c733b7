//! Unions, and the other checks of the single pass that may read a value more than once.

use hashbrown::HashSet;

use super::pass::{Pass, Scan, peek};
use super::program::{Compound, Op, Tagged};
use super::word::window;
use crate::Limits;
use crate::check::Run;
use crate::json::{Scanner, Value, token, vector};

/// Bounds the stack that compound checks take.
pub(super) const NESTED_COMPOUNDS: usize = 256;

impl Pass<'_> {
    /// Runs a check that is allowed to fail. It gives `None` only for a failure that is certain.
    pub(super) fn attempt(&mut self, op: Op, at: usize, depth: usize) -> Result<Option<usize>, usize> {
        let (keys, edits) = (self.keys.len(), self.edits.len());
        let scan = self.any_value(op, at, depth);
        let (Ok(reached) | Err(reached)) = scan;
        self.keys.truncate(keys);
        if self.unsure {
            return Err(reached);
        }
        if scan.is_err() {
            self.edits.truncate(edits);
            self.charge(at, reached)?;
        }
        Ok(scan.ok())
    }

    #[inline(never)]
    pub(super) fn tagged<const SPACED: bool>(&mut self, union: &Tagged, open: usize, depth: usize) -> Scan {
        match self.case::<SPACED>(union, open)? {
            Op::Object(object_check) => {
                self.object::<SPACED>(&self.program.objects[object_check as usize], open, depth)
            }
            op => self.nested(open, |pass| pass.any_value(op, open, depth)),
        }
    }

    /// The check that its tag picks for the object at `open`.
    #[inline(always)]
    pub(super) fn case<const SPACED: bool>(&mut self, union: &Tagged, open: usize) -> Result<Op, usize> {
        let bytes = self.text.as_bytes();
        let first = peek::<SPACED>(bytes, open + 1).1;
        let key = if union.key.stands_at(window(bytes, first), bytes, first) {
            Some(first)
        } else {
            self.find_tag(union, first)?
        };
        let case = key.and_then(|key| {
            let at = peek::<SPACED>(bytes, key + union.key.len()).1;
            let ahead = window(bytes, at);
            let listed = union.cases.iter().find(|(word, _)| word.stands_at(ahead, bytes, at));
            let looked_up = || union.by_value.get(&Scanner::starting_at(self.text, at).string().ok()?);
            listed.map(|(_, op)| op).or_else(looked_up)
        });
        Ok(*case.unwrap_or(&union.otherwise))
    }

    /// Where the tag's key stands, looking from the member at `start` on.
    #[inline(never)]
    fn find_tag(&mut self, union: &Tagged, start: usize) -> Result<Option<usize>, usize> {
        // This checks no syntax: whichever branch is chosen reads it all again.
        let bytes = self.text.as_bytes();
        if let Some(initial) = union.initial {
            // Before the next brace, every key is this object's.
            let mut at = vector::next_brace_or_word(bytes, start, initial);
            while bytes.get(at) == Some(&b'"') {
                if union.key.stands_at(window(bytes, at), bytes, at) && bytes[at - 1] != b'\\' {
                    return self.charge(start, at).map(|()| Some(at));
                }
                at = vector::next_brace_or_word(bytes, at + 2, initial);
            }
        }
        let (mut at, mut open) = (start, 0_usize);
        let found = loop {
            match bytes.get(at) {
                Some(b'"') => {
                    let special = vector::next_special(bytes, at + 1);
                    let plain = bytes.get(special) == Some(&b'"');
                    at = if plain {
                        special
                    } else {
                        token::closing_quote(bytes, special).map_err(|it| it.offset)?
                    };
                }
                Some(b',') if open == 0 => {
                    let key = peek::<false>(bytes, at + 1).1;
                    if union.key.stands_at(window(bytes, key), bytes, key) {
                        break Some(key);
                    }
                }
                Some(b'{' | b'[') => open += 1,
                Some(b'}' | b']') if open > 0 => open -= 1,
                Some(b'}' | b']') | None => break None,
                Some(_) => {}
            }
            at += 1;
        };
        self.charge(start, at).map(|()| found)
    }

    fn nested(&mut self, at: usize, check: impl FnOnce(&mut Self) -> Scan) -> Scan {
        if self.compounds == NESTED_COMPOUNDS {
            return self.give_up(at);
        }
        self.compounds += 1;
        let scan = check(self);
        self.compounds -= 1;
        scan
    }

    #[inline(never)]
    pub(super) fn compound(&mut self, compound: &Compound, at: usize, depth: usize) -> Scan {
        let edits = self.edits.len();
        let end = self.nested(at, |pass| match compound {
            Compound::All(parts) => parts.iter().try_fold(at, |end, &part| pass.again(part, at, end, depth)),
            Compound::AnyOf(branches) => pass.any_of(branches, at, depth),
            Compound::FirstOf(branches) => pass.first_of(branches, at, depth),
            Compound::OneOf(branches) => pass.one_of(branches, at, depth),
            Compound::If { test, then, otherwise } => match pass.attempt(*test, at, depth)? {
                Some(end) => pass.again(*then, at, end, depth),
                None => pass.any_value(*otherwise, at, depth),
            },
            Compound::Distinct => {
                let (value, end) = pass.tree(at, depth)?;
                let mut earlier = HashSet::new();
                let distinct = value.as_array().unwrap_or_default().iter().all(|item| earlier.insert(item));
                if distinct { Ok(end) } else { Err(end) }
            }
            Compound::Interpret(node) => {
                let (value, end) = pass.tree(at, depth)?;
                // A failure could be a limit rather than a verdict.
                match Run::new(pass.graph, Limits { depth, ..Limits::default() }).verdict(*node, &value) {
                    Some(None) => Ok(end),
                    _ => pass.give_up(end),
                }
            }
        })?;
        // Where several checks apply to one value, only the interpreter knows how their outputs combine.
        let may_edit = self.program.edits_in_unions && matches!(compound, Compound::FirstOf(_));
        if self.edits.len() > edits && !may_edit { self.give_up(end) } else { Ok(end) }
    }

    /// Checks the value at `at`, which has been read up to `end` before.
    fn again(&mut self, op: Op, at: usize, end: usize, depth: usize) -> Scan {
        self.charge(at, end)?;
        self.any_value(op, at, depth).map_err(|reached| reached.max(end))
    }

    fn any_of(&mut self, branches: &[Op], at: usize, depth: usize) -> Scan {
        let likeliest = self.likeliest_branch(branches, at).unwrap_or(0);
        for &branch in branches[likeliest..].iter().chain(&branches[..likeliest]) {
            if let Some(end) = self.attempt(branch, at, depth)? {
                return Ok(end);
            }
        }
        Err(at)
    }

    /// The first branch that declares the first key of the object at `open`.
    fn likeliest_branch(&self, branches: &[Op], open: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        if bytes.get(open) != Some(&b'{') {
            return None;
        }
        let key = peek::<true>(bytes, open + 1).1;
        let ahead = window(bytes, key);
        branches.iter().position(|branch| match *branch {
            Op::Object(at) => self.program.objects[at as usize]
                .fields
                .iter()
                .any(|(word, _)| word.stands_at(ahead, bytes, key)),
            _ => false,
        })
    }

    fn first_of(&mut self, branches: &[(Op, Op)], at: usize, depth: usize) -> Scan {
        for &(exact, fitting) in branches {
            if let Some(end) = self.attempt(fitting, at, depth)? {
                return Ok(end);
            }
            // A branch that is valid, though it does not fit, must not be passed over for a later one.
            if exact != fitting && self.attempt(exact, at, depth)?.is_some() {
                return self.give_up(at);
            }
        }
        Err(at)
    }

    fn one_of(&mut self, branches: &[(Op, Op)], at: usize, depth: usize) -> Scan {
        let mut found = None;
        for &(exact, fitting) in branches {
            let Some(end) = self.attempt(exact, at, depth)? else { continue };
            if found.replace((end, Some(fitting).filter(|&it| it != exact))).is_some() {
                return Err(end);
            }
        }
        match found.ok_or(at)? {
            (end, None) => Ok(end),
            (end, Some(fitting)) => self.again(fitting, at, end, depth),
        }
    }

    /// Builds the value at `at`. A repeated key fails, since such text is not clean.
    fn tree(&mut self, at: usize, depth: usize) -> Result<(Value, usize), usize> {
        let end = self.any_value(Op::Any, at, depth)?;
        self.charge(at, end)?;
        let value = Scanner::starting_at(self.text, at).value(depth).map_err(|error| error.offset)?;
        Ok((value, end))
    }
}
