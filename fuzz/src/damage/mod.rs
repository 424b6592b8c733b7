//! The damage property: whatever a model does to a valid call, `parse` gives that call or refuses.
//!
//! The input is a row of choices. They pick a call, a way to write it, the slips made in writing it,
//! and what stands around it. So the fuzzer and the seeded test explore the same space.

mod calls;
mod frames;
mod spelling;

use callpact::{ParseOptions, Value};

use self::spelling::{Slips, Style};

/// Reads the input as choices. Past its end, each choice is the first, which does no damage.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        let bytes = if count > 64 { 2 } else { 1 };
        self.0.by_ref().take(bytes).fold(0, |number, &byte| number << 8 | usize::from(byte)) % count
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

/// What became of one damaged call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DamageOutcome {
    /// `parse` gave the original value.
    Restored,
    /// `parse` refused.
    Refused,
    /// The damage happens to be valid JSON for another fitting value, which no reader can know.
    Undetectable,
    /// `parse` gave another value, or lost a second call. This describes the case.
    Wrong(String),
}

/// `parse` gives the original value of a damaged call or refuses it, at every level.
pub fn damage(input: &[u8]) {
    for outcome in damage_outcomes(input) {
        if let DamageOutcome::Wrong(case) = outcome {
            panic!("{case}");
        }
    }
}

/// The outcomes of the call that `input` picks: as an answer, then for a tool that reads, acts and destroys.
pub fn damage_outcomes(input: &[u8]) -> [DamageOutcome; 4] {
    let choices = &mut Choices(input.iter());
    let schema = calls::schema(choices);
    let original = calls::call(choices);
    let sent = calls::with_damaged_keys(&original, choices);
    let (style, slips) = (Style::pick(choices), Slips::pick(choices));
    let json = style.write(&sent, slips);
    let framed = frames::frame(&sent, &json, choices);

    // A cut before the call starts would leave a whole text that holds only what came before it.
    let is_cut = choices.one_in(5);
    let cut = framed.start + 1 + choices.below(framed.text.len() - framed.start);
    let text = if is_cut { &framed.text[..framed.text.ceil_char_boundary(cut)] } else { &framed.text };

    let is_another = |text: &str| {
        text.parse::<Value>().is_ok_and(|value| value != original) && schema.validate(text).is_ok()
    };
    // Bare quotes do not show that backslashes are bare too, so those are also judged without them.
    let strict =
        [slips, Slips { bare_quotes: false, ..slips }].map(|slips| Style::STRICT.write(&original, slips));
    let splits = |item: &Value| {
        let list =
            format!("[{}]", Style::STRICT.write(item, Slips { bare_quotes: true, ..Slips::default() }));
        list.parse::<Value>().is_ok_and(|list| list.as_array().is_some_and(|items| items.len() > 1))
    };
    let is_undetectable = strict.iter().any(|text| is_another(text))
        || (slips.bare_quotes && original["tags"].as_array().into_iter().flatten().any(splits))
        || framed.is_decoded_twice
        || (is_cut && slips.bare_quotes && spelling::ends_like_a_whole_value(&text[framed.start..], &json));

    let tool = |read_only, destructive| ParseOptions {
        tool: Some(calls::TOOL.into()),
        read_only,
        destructive,
        ..ParseOptions::default()
    };
    [ParseOptions::default(), tool(true, false), tool(false, false), tool(false, true)].map(|options| {
        match schema.parse_with(text, &options) {
            Err(_) => DamageOutcome::Refused,
            Ok(call) if *call.value() == original && (is_cut || !framed.has_second_call) => {
                DamageOutcome::Restored
            }
            Ok(_) if is_undetectable => DamageOutcome::Undetectable,
            Ok(call) => {
                let (level, value) = (options.level(), call.value());
                DamageOutcome::Wrong(format!("at {level:?}, {text:?}\n  gave {value}\n  for  {original}"))
            }
        }
    })
}
