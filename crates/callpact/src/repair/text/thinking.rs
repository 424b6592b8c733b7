//! The blocks in which a model reasons. They never hold a candidate.

/// The marks around a model's reasoning. Case does not matter.
const THINK_MARKS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<analysis>", "</analysis>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    ("<|channel|>analysis", "<|end|>"),
];

/// A mark of a think-block.
pub(crate) enum Thinking {
    /// A block starts, which this mark will end.
    Starts(&'static str),
    /// A block ends with this mark. Some chat templates write its start for the model.
    Ends(&'static str),
}

fn starts_with_mark(text: &[u8], mark: &str) -> bool {
    text.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()))
}

impl Thinking {
    /// The mark that `text` starts with.
    pub(crate) fn at(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Self> {
        let text = text.as_ref();
        // Most brackets open an array.
        text.get(1)
            .filter(|second| second.is_ascii_alphabetic() || matches!(second, b'/' | b'|' | 0x80..))?;
        THINK_MARKS.iter().find_map(|&(start, end)| {
            if starts_with_mark(text, start) {
                Some(Self::Starts(end))
            } else {
                // This one ends every kind of message, so that alone it says nothing.
                (end != "<|end|>" && starts_with_mark(text, end)).then_some(Self::Ends(end))
            }
        })
    }

    /// Whether `text`, which is still arriving, is too short to tell if it starts with a mark.
    pub(crate) fn may_come(text: &[u8]) -> bool {
        let mut marks = THINK_MARKS.iter().flat_map(|(start, end)| [start.as_bytes(), end.as_bytes()]);
        marks.any(|mark| mark.len() > text.len() && mark[..text.len()].eq_ignore_ascii_case(text))
    }

    /// The length of `text` up to and with the mark `end`.
    pub(crate) fn length(text: &(impl AsRef<[u8]> + ?Sized), end: &str) -> Option<usize> {
        let text = text.as_ref();
        let mut starts = memchr::memchr_iter(end.as_bytes()[0], text);
        starts.find(|&at| starts_with_mark(&text[at..], end)).map(|at| at + end.len())
    }
}
