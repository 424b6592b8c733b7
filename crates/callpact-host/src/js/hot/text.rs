//! Expressions for strings: their lengths, patterns, formats and conversions.
//!
//! The core owns each of these rules, and a call of it costs more than most of them. So the code settles the usual
//! cases by itself and asks the core about the rest. `quick-text.test.ts` holds the two equal.

use callpact::schema::{Format, Morph, NodeId, Pattern, StringRules};

use super::{CALL_COST, Generator, literal};

/// The keywords whose exported pattern is their whole rule, with those that start with `string.uuid`.
const ONLY_A_PATTERN: [&str; 10] = [
    "string.integer",
    "string.numeric",
    "string.alpha",
    "string.alphanumeric",
    "string.digits",
    "string.hex",
    "string.base64",
    "string.base64.url",
    "string.semver",
    "Array.index",
];

/// Every day but the 29th of February.
const DATE: &str = r"\d\d\d\d-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)";
const MINUTE: &str = r"(?:[01]\d|2[0-3]):[0-5]\d";
/// The rest of a label of a host name. It has no `--`, so that it cannot be an international one.
const LABEL_END: &str = r"[A-Za-z\d]*(?:-[A-Za-z\d]+)*";

/// The longest text to try it on, and a pattern that matches only strings which are in the format. It takes
/// linear time, and matches nothing outside ASCII where the format would look.
fn usual_form(format: &Format) -> Option<(usize, String)> {
    let time = || format!(r"{MINUTE}:[0-5]\d(?:\.\d+)?(?:Z|[+-]{MINUTE})");
    let host = || format!(r"[A-Za-z\d]{LABEL_END}(?:\.[A-Za-z\d]{LABEL_END})*");
    let ipv4 = || [r"(?:[1-9]?\d|1\d\d|2[0-4]\d|25[0-5])"; 4].join(r"\.");
    let ipv6 = || "H(?::H){7}|(?:H(?::H){0,3})?::(?:H(?::H){0,2})?".replace('H', r"[\dA-Fa-f]{1,4}");
    let (longest, whole) = match format.name {
        "date" => (10, DATE.into()),
        "time" => (64, time()),
        "date-time" => (64, format!("{DATE}T{}", time())),
        "string.date" | "string.date.iso" => {
            (64, format!(r"{DATE}(?:T{MINUTE}(?::[0-5]\d(?:\.\d+)?)?(?:Z|[+-]{MINUTE})?)?"))
        }
        "duration" => (64, r"P(?:\d+D|(?:\d+D)?T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S))".into()),
        // No part of so short an address or name can be too long.
        "email" => (64, format!(r"[\w%+'-]+(?:\.[\w%+'-]+)*@{}", host())),
        "string.email" => return Some((64, format.pattern?.into())),
        "hostname" => (63, host()),
        "ipv4" | "string.ip.v4" => (15, ipv4()),
        "ipv6" | "string.ip.v6" => (39, ipv6()),
        "string.ip" => (39, format!("{}|{}", ipv4(), ipv6())),
        "uuid" => (36, [8, 4, 4, 4, 12].map(|digits| r"[\dA-Fa-f]".repeat(digits)).join("-")),
        "uri" => {
            let rest = r"C*(?:%[\dA-Fa-f][\dA-Fa-f]C*)*".replace('C', r"[\w.~!$&'()*+,;=:@/?-]");
            (2048, format!(r"[A-Za-z]+://[\w.-]+(?::\d{{1,4}})?(?:[/?]{rest})?(?:#{rest})?"))
        }
        // A browser takes anything after the host. A host whose last label is a number must be an address.
        "string.url" => {
            let labels = format!(r"(?:\d{LABEL_END}\.)*[A-Za-z]{LABEL_END}");
            let start = format!(r"^https?://{labels}(?:\.{labels})*(?::\d{{1,4}})?(?:[/?#]|$)");
            return Some((2048, start));
        }
        _ => return None,
    };
    Some((longest, format!("^(?:{whole})$")))
}

impl Generator<'_> {
    /// One test for each rule.
    pub(super) fn string(&mut self, id: NodeId, rules: &StringRules, v: &str) -> Vec<String> {
        // A code point takes one or two units, which mostly settles the length without counting.
        let mut tests = Vec::new();
        match rules.length.min {
            0 => {}
            1 => tests.push(format!("{v}.length>0")),
            min => tests.push(format!("({v}.length>={}||count({v})>={min})", min.saturating_mul(2))),
        }
        tests.extend(rules.length.max.map(|max| format!("({v}.length<={max}||count({v})<={max})")));
        let core = |rule: usize| format!("(fuel-={CALL_COST},allowsText({},{rule},{v}))", id.index());
        for (rule, pattern) in rules.patterns.iter().enumerate() {
            tests.push(self.pattern(pattern, v, core(rule)));
        }
        for (rule, format) in rules.formats.iter().enumerate() {
            tests.push(self.format(format, v, core(rules.patterns.len() + rule)));
        }
        tests
    }

    /// Whether `pattern` matches, which the expression `core` says too.
    fn pattern(&mut self, pattern: &Pattern, v: &str, core: String) -> String {
        let mut conditions = Vec::new();
        if !pattern.is_backtrack_free() {
            match pattern.longest_quick_text() {
                0 => return core,
                longest => conditions.push(format!("{v}.length<={longest}")),
            }
        }
        if may_match_between_halves(pattern.source()) {
            conditions.push(format!("!hasSurrogate({v})"));
        } else if may_tell_halves(pattern.source()) {
            conditions.push(format!("{v}.isWellFormed()"));
        }
        let test = format!("{}.test({v})", self.regular_expression(&unrolled(pattern.source()), "u"));
        if conditions.is_empty() { test } else { format!("({}?{test}:{core})", conditions.join("&&")) }
    }

    fn format(&mut self, format: &Format, v: &str, core: String) -> String {
        if let Some((longest, usual)) = usual_form(format) {
            let is_usual = format!("{}.test({v})", self.regular_expression(&usual, ""));
            // What the exported pattern does not match is not in the format.
            if format.pattern == Some(&usual) {
                return format!("({v}.length<={longest}?{is_usual}:{core})");
            }
            return format!("({v}.length<={longest}&&{is_usual}||{core})");
        }
        let is_pattern = ONLY_A_PATTERN.contains(&format.name) || format.name.starts_with("string.uuid");
        match format.pattern.filter(|_| is_pattern).map(Pattern::new) {
            Some(Ok(pattern)) => self.pattern(&pattern, v, core),
            _ => core,
        }
    }

    /// A test of the string `o`, and what `morph` makes of a string that passes it.
    pub(super) fn quick_conversion(&mut self, morph: &Morph) -> Option<(String, &'static str)> {
        // Versions of Unicode agree on the case of these Latin, Cyrillic and Japanese characters.
        const SETTLED_CASE: &str = r"^[\0-\u017f\u0400-\u045f\u3040-\u30ff\u4e00-\u9fff]*$";
        let mut matches = |source| format!("{}.test(o)", self.regular_expression(source, ""));
        Some(match morph.name {
            "string.trim" => ("true".into(), "o.trim()"),
            "string.lower" => (matches(SETTLED_CASE), "o.toLowerCase()"),
            "string.upper" => (matches(SETTLED_CASE), "o.toUpperCase()"),
            // A number holds any 15 digits.
            "string.integer.parse" | "string.numeric.parse" => {
                (format!("o.length<=15&&{}", matches(r"^-?(?:0|[1-9]\d*)(?:\.\d+)?$")), "+o")
            }
            "parse.boolean" => (r#"(o==="true"||o==="false")"#.into(), r#"o==="true""#),
            _ => return None,
        })
    }

    fn regular_expression(&mut self, source: &str, flags: &str) -> String {
        self.constant(format!(r#"new RegExp({},"{flags}")"#, literal(source)))
    }
}

/// The pattern with each `[0-9]{4}` or `\d{4}` written out, which the engine matches in half the time.
fn unrolled(source: &str) -> String {
    const MOST_REPEATS: usize = 16;
    let (mut written, mut rest) = (String::new(), source);
    while !rest.is_empty() {
        // The next term is a class, an escaped character or one character.
        let (mut is_in_class, mut is_escaped) = (false, false);
        let last = rest.char_indices().find(|&(_, character)| {
            if !is_escaped && matches!(character, '[' | ']') {
                is_in_class = character == '[';
            }
            is_escaped = !is_escaped && character == '\\';
            !is_in_class && !is_escaped
        });
        let (term, after) = rest.split_at(last.map_or(rest.len(), |(at, it)| at + it.len_utf8()));
        let count = after.strip_prefix('{').and_then(|it| it.split_once('}'));
        let count = count.and_then(|(digits, after)| Some((digits.parse().ok()?, after)));
        let is_class = term.starts_with('[') || matches!(term, r"\d" | r"\w");
        let (times, after) = match count {
            Some((times @ 1..=MOST_REPEATS, after)) if is_class && !after.starts_with('?') => (times, after),
            _ => (1, after),
        };
        written += &term.repeat(times);
        rest = after;
    }
    // The engine stops optimising a very long pattern.
    if written.len() <= 2048 { written } else { source.into() }
}

/// Whether a pattern might match between the halves of a surrogate pair. V8 tries that place too, against the standard,
/// and only an assertion that something is absent can hold there.
fn may_match_between_halves(source: &str) -> bool {
    source.contains(r"\B") || source.contains("(?!")
}

/// Whether a pattern might tell half a surrogate pair from the private character that the core sees for it.
fn may_tell_halves(source: &str) -> bool {
    ["\\u", "\\p", "\\P"].iter().any(|escape| source.contains(escape))
        || source.chars().any(|it| it > '\u{d7ff}')
}
