//! Reading a run of similar deltas without parsing each one.
//!
//! A long call is thousands of events that differ only in their fragment. Once one has been read and has
//! done nothing but add its fragment, any event with the same text around the fragment does the same.

use crate::json::{Span, token};

/// Members that change from event to event, and that nothing reads.
const NOISE: [&str; 4] = ["sequence_number", "obfuscation", "created", "p"];

/// A fragment that was added to a call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Appended {
    pub(super) call: usize,
    /// Where its string is in memory, which gives its place in the event's text.
    pub(super) address: usize,
    pub(super) bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hole {
    Fragment,
    Noise,
}

/// An event's text, with holes for the scalars that vary.
#[derive(Clone, Debug)]
pub(super) struct DeltaTemplate {
    call: usize,
    /// Each hole, after the text that leads to it.
    holes: Vec<(Box<[u8]>, Hole)>,
    end: Box<[u8]>,
    /// The latest fragment, kept for its allocation.
    fragment: String,
}

impl DeltaTemplate {
    /// The template of `event`, which was read from `text`.
    pub(super) fn of(text: &str, event: &Span, appended: Appended) -> Option<Self> {
        let noise = NOISE.iter().map(|key| event[key].bytes()).filter(|bytes| scalar(bytes).is_some());
        let noise = noise.map(|bytes| (bytes.as_ptr().addr(), Hole::Noise));
        let mut places: Vec<_> = noise.chain([(appended.address, Hole::Fragment)]).collect();
        places.sort_unstable();
        let (mut holes, mut at) = (Vec::new(), 0);
        for (address, hole) in places {
            let start = address.checked_sub(text.as_ptr().addr())?;
            holes.push((text.as_bytes().get(at..start)?.into(), hole));
            at = start + scalar(&text.as_bytes()[start..])?.len();
        }
        // An empty fragment shows nothing about what else its event would do.
        (appended.bytes > 0).then(|| Self {
            call: appended.call,
            holes,
            end: text.as_bytes()[at..].into(),
            fragment: String::new(),
        })
    }

    /// The call and the fragment, if `event` fits the template.
    #[inline]
    pub(super) fn fragment(&mut self, mut event: &[u8]) -> Option<(usize, &str)> {
        self.fragment.clear();
        for (lead, hole) in &self.holes {
            event = event.strip_prefix(&**lead)?;
            let value = scalar(event)?;
            event = &event[value.len()..];
            if *hole == Hole::Fragment {
                token::unescape_known(value, 1, value.strip_prefix('"')?.len(), &mut self.fragment);
            }
        }
        (*event == *self.end).then_some((self.call, &self.fragment))
    }
}

/// The string or number that `bytes` starts with.
#[inline]
fn scalar(bytes: &[u8]) -> Option<&str> {
    let end = match bytes.first()? {
        b'"' => token::closing_quote(bytes, 1).ok()? + 1,
        _ => token::number_end(bytes, 0).ok()?,
    };
    str::from_utf8(&bytes[..end]).ok()
}
