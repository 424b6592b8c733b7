//! What the formats share that write each argument as an element, with raw text inside.

use crate::reply::written::arguments::{Arguments, Member};
use crate::reply::written::cursor::Cursor;
use crate::reply::written::flaw::Flaw;

/// The marks of one such format.
pub(super) struct Marks<'m> {
    /// What each argument starts with.
    pub(super) argument: &'m str,
    pub(super) end_of_value: &'m str,
    pub(super) end_of_call: &'m str,
}

impl Marks<'_> {
    /// Reads arguments up to and with the end of the call. `member` reads each, from after its first mark.
    ///
    /// A call that is cut between two arguments looks whole, so only its closing mark shows that it is.
    pub(super) fn members<'t>(
        &self,
        cursor: &mut Cursor<'t>,
        mut member: impl FnMut(&mut Cursor<'t>) -> Result<Member<'t>, Flaw>,
    ) -> Result<Arguments<'t>, Flaw> {
        let mut members = Vec::new();
        loop {
            cursor.space();
            if cursor.eat(self.end_of_call) {
                return Ok(Arguments::Members(members));
            }
            cursor.expect(self.argument)?;
            members.push(member(cursor)?);
        }
    }

    /// Reads a value and its closing mark.
    ///
    /// Raw text has no escapes, so a value may hold its own closing mark. It ends at the first one that has
    /// another argument, or the end of the call, after it.
    pub(super) fn value<'t>(&self, cursor: &mut Cursor<'t>) -> Result<&'t str, Flaw> {
        let start = cursor.at;
        loop {
            cursor.until(self.end_of_value).inspect_err(|_| cursor.go_back(start))?;
            let value = &cursor.text[start..cursor.at - self.end_of_value.len()];
            cursor.space();
            if cursor.sees(self.argument) || cursor.sees(self.end_of_call) {
                return if value.contains(self.argument) { Err(Flaw::HoldsNextKey) } else { Ok(value) };
            }
            if cursor.hit_end {
                return Err(Flaw::CutOff);
            }
        }
    }
}
