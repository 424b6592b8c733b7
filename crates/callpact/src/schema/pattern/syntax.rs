//! Reading an ECMAScript regular expression.

use super::PatternError;

/// How deep groups may nest. The engines have limits of their own a little above this.
const DEEPEST_GROUP: usize = 40;
/// The longest pattern, in bytes.
const LONGEST: usize = 1 << 20;
/// The most Unicode properties in one pattern: each stands for a large table.
const MOST_PROPERTIES: usize = 1000;
/// The most groups in a pattern that has back-references.
const MOST_GROUPS: usize = 1000;

/// How far from strict ECMAScript a pattern is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spelling {
    /// Every engine takes it with the `u` flag.
    Unicode,
    /// It is ECMAScript only without that flag, or only to recent engines.
    Loose,
    /// It has a spelling from Python or Go.
    Foreign,
}

pub(super) enum Expr {
    /// A code point, which may be a lone surrogate that no string has.
    Char(u32),
    Set {
        negated: bool,
        items: Vec<Item>,
    },
    /// `.`
    Dot,
    Start,
    End,
    Boundary {
        negated: bool,
    },
    Sequence(Vec<Expr>),
    Either(Vec<Expr>),
    Group(Group, Box<Expr>),
    Repeat {
        inner: Box<Expr>,
        min: u32,
        max: Option<u32>,
        lazy: bool,
    },
    /// A back-reference, by the group's number.
    Again(usize),
}

pub(super) enum Item {
    Range(u32, u32),
    /// `\d`, `\w`, `\s` or a capital of theirs, by its letter.
    Class(char),
    /// `\p{..}` or `\P{..}`, whole.
    Property(String),
}

pub(super) enum Group {
    Capture,
    /// The flags that it switches on and off, such as `i-s`; none for `(?:`.
    Flags(String),
    Ahead {
        negated: bool,
    },
    Behind {
        negated: bool,
    },
}

impl Expr {
    pub(super) fn parts(&self) -> &[Expr] {
        match self {
            Self::Sequence(parts) | Self::Either(parts) => parts,
            Self::Group(_, inner) | Self::Repeat { inner, .. } => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// Whether `test` holds of this or of anything inside it.
    pub(super) fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.any(test))
    }

    pub(super) fn needs_backtracking(&self) -> bool {
        matches!(self, Self::Again(_) | Self::Group(Group::Ahead { .. } | Group::Behind { .. }, _))
    }

    /// At most how many ways a backtracking engine can try to match it at one place.
    pub(super) fn ways(&self) -> u64 {
        let each = self.parts().iter().map(Self::ways);
        match self {
            Self::Either(_) => each.fold(0, u64::saturating_add),
            Self::Repeat { max: None, .. } => u64::MAX,
            Self::Repeat { inner, min, max: Some(max), .. } => {
                inner.ways().saturating_pow(*max).saturating_mul(u64::from(max - min) + 1)
            }
            _ => each.fold(1, u64::saturating_mul),
        }
    }
}

type Result<T> = std::result::Result<T, PatternError>;

struct Parser<'s> {
    rest: &'s str,
    spelling: Spelling,
    /// Each capturing group's name, or nothing.
    groups: Vec<&'s str>,
    /// The same for the whole pattern, once a first pass has met a back-reference.
    all_groups: Option<Vec<&'s str>>,
    refers_back: bool,
}

pub(super) fn parse(source: &str) -> Result<(Expr, Spelling)> {
    if source.len() > LONGEST {
        return fail("the pattern is longer than 1 MiB");
    }
    if source.matches(r"\p").chain(source.matches(r"\P")).count() > MOST_PROPERTIES {
        return fail(format!("the pattern has more than {MOST_PROPERTIES} Unicode properties"));
    }
    let mut parser = Parser {
        rest: source,
        spelling: Spelling::Unicode,
        groups: Vec::new(),
        all_groups: None,
        refers_back: false,
    };
    let mut expr = parser.whole()?;
    if parser.refers_back {
        parser.all_groups = Some(std::mem::take(&mut parser.groups));
        parser.rest = source;
        expr = parser.whole()?;
    }
    Ok((expr, parser.spelling))
}

/// Reads `source` with `^` for a leading `\A` and `$` for a final `\z`, and gives that spelling too.
pub(super) fn parse_with_plain_anchors(source: &str) -> Result<(String, Expr)> {
    let mut plain = source.strip_prefix(r"\A").map_or_else(|| source.into(), |rest| format!("^{rest}"));
    let is_escape = |before: &&str| (before.len() - before.trim_end_matches('\\').len()).is_multiple_of(2);
    if let Some(before) = plain.strip_suffix(r"\z").filter(is_escape) {
        plain = format!("{before}$");
    }
    let (expr, _) = parse(&plain)?;
    let is_multiline = |it: &Expr| matches!(it, Expr::Group(Group::Flags(flags), _) if flags.contains('m'));
    if plain != source && expr.any(&is_multiline) {
        return fail(r"ECMAScript has no `\A` or `\z`, and the flag `m` gives `^` and `$` another meaning");
    }
    Ok((plain, expr))
}

fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(PatternError(message.into()))
}

fn is_flag(c: char) -> bool {
    matches!(c, 'i' | 'm' | 's')
}

impl<'s> Parser<'s> {
    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'s str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn note(&mut self, spelling: Spelling) {
        self.spelling = self.spelling.max(spelling);
    }

    fn whole(&mut self) -> Result<Expr> {
        let source = self.rest;
        let flags = if self.eat("(?") { self.take_while(is_flag) } else { "" };
        let flagged = !flags.is_empty() && self.eat(")");
        if flagged {
            self.note(Spelling::Foreign)
        } else {
            self.rest = source
        }
        let expr = self.either(0)?;
        if !self.rest.is_empty() {
            return fail("a `)` closes no group");
        }
        Ok(if flagged { Expr::Group(Group::Flags(flags.into()), Box::new(expr)) } else { expr })
    }

    fn either(&mut self, depth: usize) -> Result<Expr> {
        let first = self.sequence(depth)?;
        if !self.rest.starts_with('|') {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.eat("|") {
            branches.push(self.sequence(depth)?);
        }
        Ok(Expr::Either(branches))
    }

    fn sequence(&mut self, depth: usize) -> Result<Expr> {
        let mut terms = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            if self.quantifier()?.is_some() {
                return fail("a quantifier has nothing to repeat");
            }
            let atom = self.atom(depth)?;
            let is_assertion = matches!(
                atom,
                Expr::Start
                    | Expr::End
                    | Expr::Boundary { .. }
                    | Expr::Group(Group::Ahead { .. } | Group::Behind { .. }, _)
            );
            terms.push(match if is_assertion { None } else { self.quantifier()? } {
                Some((min, max)) => Expr::Repeat { inner: Box::new(atom), min, max, lazy: self.eat("?") },
                None => atom,
            });
        }
        Ok(Expr::Sequence(terms))
    }

    fn quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        let start = self.rest;
        let count = |parser: &mut Self| {
            let digits = parser.take_while(|c| c.is_ascii_digit());
            (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let range = match self.next() {
            Some('*') => Some((0, None)),
            Some('+') => Some((1, None)),
            Some('?') => Some((0, Some(1))),
            Some('{') => {
                let min = count(self);
                let max = if self.eat(",") { count(self) } else { min };
                match (min, max, self.eat("}")) {
                    (None, Some(max), true) => {
                        return fail(format!(
                            "`{{,{max}}}` is plain text in ECMAScript; write `{{0,{max}}}`"
                        ));
                    }
                    (Some(min), Some(max), true) if min > max => {
                        return fail("the counts in `{}` are out of order");
                    }
                    (Some(min), max, true) => Some((min, max)),
                    _ => None,
                }
            }
            _ => None,
        };
        if range.is_none() {
            self.rest = start;
        }
        Ok(range)
    }

    fn atom(&mut self, depth: usize) -> Result<Expr> {
        Ok(match self.next().unwrap_or_default() {
            '^' => Expr::Start,
            '$' => Expr::End,
            '.' => Expr::Dot,
            '(' => self.group(depth)?,
            '[' => self.set()?,
            '\\' if self.eat("b") => Expr::Boundary { negated: false },
            '\\' if self.eat("B") => Expr::Boundary { negated: true },
            '\\' if self.rest.starts_with(|c| matches!(c, '1'..='9' | 'k')) => self.back_reference()?,
            '\\' => match self.escape()? {
                Item::Range(code, _) => Expr::Char(code),
                item => Expr::Set { negated: false, items: vec![item] },
            },
            c => {
                if matches!(c, '{' | '}' | ']') {
                    self.note(Spelling::Loose);
                }
                Expr::Char(c.into())
            }
        })
    }

    fn group(&mut self, depth: usize) -> Result<Expr> {
        if depth == DEEPEST_GROUP {
            return fail(format!("groups are nested more than {DEEPEST_GROUP} deep"));
        }
        let kind = if !self.eat("?") {
            self.groups.push("");
            Group::Capture
        } else if self.rest.starts_with(['=', '!']) {
            Group::Ahead { negated: self.next() == Some('!') }
        } else if self.eat("<=") {
            Group::Behind { negated: false }
        } else if self.eat("<!") {
            Group::Behind { negated: true }
        } else if self.rest.starts_with(['<', 'P']) {
            if self.eat("P") {
                self.note(Spelling::Foreign);
            }
            let name = self.name()?;
            self.groups.push(name);
            Group::Capture
        } else {
            let flags = self.take_while(|c| is_flag(c) || c == '-');
            if !self.eat(":") || flags == "-" || flags.chars().any(|c| flags.matches(c).count() > 1) {
                return fail("`(?` starts no group that ECMAScript has");
            }
            if !flags.is_empty() {
                self.note(Spelling::Loose);
            }
            Group::Flags(flags.into())
        };
        let inner = self.either(depth + 1)?;
        if self.eat(")") { Ok(Expr::Group(kind, Box::new(inner))) } else { fail("a `(` is never closed") }
    }

    fn name(&mut self) -> Result<&'s str> {
        let opened = self.eat("<");
        let name = self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
        if opened && name.starts_with(|c: char| !c.is_numeric()) && self.eat(">") {
            return Ok(name);
        }
        fail("expected a group's name between `<` and `>`")
    }

    fn back_reference(&mut self) -> Result<Expr> {
        self.refers_back = true;
        let name = if self.eat("k") { Some(self.name()?) } else { None };
        let digits = if name.is_none() { self.take_while(|c| c.is_ascii_digit()) } else { "" };
        let Some(groups) = &self.all_groups else { return Ok(Expr::Again(0)) };
        if groups.len() > MOST_GROUPS {
            return fail(format!("a pattern with back-references has more than {MOST_GROUPS} groups"));
        }
        let number = match name {
            Some(name) => groups.iter().position(|&group| group == name).map(|position| position + 1),
            None => digits.parse().ok().filter(|&number| number <= groups.len()),
        };
        number.map_or_else(|| fail("a back-reference names no group"), |number| Ok(Expr::Again(number)))
    }

    fn set(&mut self) -> Result<Expr> {
        let negated = self.eat("^");
        let mut items = Vec::new();
        while !self.eat("]") {
            let first = self.set_item()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                items.push(first);
                continue;
            }
            match (first, self.set_item()?) {
                (Item::Range(from, _), Item::Range(to, _)) if from <= to => items.push(Item::Range(from, to)),
                (Item::Range(..), Item::Range(..)) => return fail("a range in `[]` is out of order"),
                (first, second) => {
                    self.note(Spelling::Loose);
                    items.extend([first, single('-'), second]);
                }
            }
        }
        Ok(Expr::Set { negated, items })
    }

    fn set_item(&mut self) -> Result<Item> {
        let posix_class = |rest: &str| {
            let after =
                rest.strip_prefix(':').map(|name| name.trim_start_matches(|c: char| c.is_ascii_lowercase()));
            after.is_some_and(|after| after.starts_with(":]") && rest.len() > after.len() + 1)
        };
        match self.next() {
            None => fail("a `[` is never closed"),
            Some('[') if posix_class(self.rest) => {
                fail("ECMAScript has no classes such as `[:alpha:]`; write the ranges out")
            }
            Some('\\') if self.eat("b") => Ok(single('\u{8}')),
            Some('\\') if self.eat("-") => Ok(single('-')),
            Some('\\') => self.escape(),
            Some(c) => Ok(single(c)),
        }
    }

    /// What follows a backslash, inside a set or outside.
    fn escape(&mut self) -> Result<Item> {
        let Some(c) = self.next() else { return fail("the pattern ends in a backslash") };
        let code = match c {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' => return Ok(Item::Class(c)),
            'p' | 'P' => return self.property(c),
            't' => Some(0x9),
            'n' => Some(0xA),
            'v' => Some(0xB),
            'f' => Some(0xC),
            'r' => Some(0xD),
            '0' => (!self.rest.starts_with(|c: char| c.is_ascii_digit())).then_some(0),
            'c' => self.next().filter(char::is_ascii_alphabetic).map(|letter| u32::from(letter) % 32),
            'x' => self.hex(2),
            'u' => self.code_point(),
            'A' | 'Z' | 'z' => {
                return fail(format!(
                    "ECMAScript has no `\\{c}`; write `^` for the start and `$` for the end"
                ));
            }
            _ if c.is_ascii_alphanumeric() => None,
            _ => {
                if !"^$\\.*+?()[]{}|/".contains(c) {
                    self.note(Spelling::Loose);
                }
                Some(c.into())
            }
        };
        code.map_or_else(
            || fail(format!("`\\{c}` starts no valid escape here")),
            |code| Ok(Item::Range(code, code)),
        )
    }

    fn hex(&mut self, length: usize) -> Option<u32> {
        let digits =
            self.rest.get(..length).filter(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()))?;
        self.rest = &self.rest[length..];
        u32::from_str_radix(digits, 16).ok()
    }

    fn code_point(&mut self) -> Option<u32> {
        if self.eat("{") {
            let code = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16).ok()?;
            return (code <= char::MAX.into() && self.eat("}")).then_some(code);
        }
        let high = self.hex(4)?;
        let after = self.rest;
        if (0xD800..0xDC00).contains(&high)
            && self.eat("\\u")
            && let Some(low @ 0xDC00..0xE000) = self.hex(4)
        {
            return Some(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = after;
        Some(high)
    }

    fn property(&mut self, letter: char) -> Result<Item> {
        let opened = self.eat("{");
        let name = self.take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '='));
        if !opened || !self.eat("}") {
            return fail(format!("expected a Unicode property in braces after `\\{letter}`"));
        }
        // The tables here know more names and spellings than JavaScript's.
        if name.len() > 2
            || !name.starts_with(|c: char| c.is_ascii_uppercase())
            || name[1..].contains(char::is_uppercase)
        {
            self.note(Spelling::Loose);
        }
        let whole = format!("\\{letter}{{{name}}}");
        // Only some builds have the tables of ages and of breaks in text, which ECMAScript lacks too.
        let is_in_every_build = name.split_once('=').is_none_or(|(property, _)| {
            let property = property.replace('_', "").to_ascii_lowercase();
            matches!(&*property, "gc" | "generalcategory" | "sc" | "script" | "scx" | "scriptextensions")
        });
        if is_in_every_build && regex_syntax::parse(&whole).is_ok() {
            Ok(Item::Property(whole))
        } else {
            fail(format!("`{whole}` is not a known Unicode property"))
        }
    }
}

fn single(c: char) -> Item {
    Item::Range(c.into(), c.into())
}
