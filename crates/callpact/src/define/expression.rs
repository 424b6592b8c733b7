//! Reading an expression, one method for each level of binding.

use super::Comparator;
use super::alias::Generic;
use super::bound::Measure;
use super::cursor::Tokens;
use super::fault::{Built, DefinitionSite, in_backticks};
use super::graph_builder::GraphBuilder;
use super::keywords;
use super::lower::{DefinitionReader, Member, Presence};
use crate::json::{DEFAULT_DEPTH, Number, Scanner, Text, Value};
use crate::schema::{Fill, Node, NodeId, Pattern, Step, Types, with_stack};

/// The work that compiling one pattern counts as.
const PATTERN_COST: usize = 100;

/// A literal gets no node of its own until it is known not to be part of a union of literals.
#[derive(Clone, Copy)]
enum Term {
    /// The last of the parser's `literals`.
    Literal,
    Node(NodeId),
}

struct Parser<'l, 'a> {
    lowering: &'l mut DefinitionReader<'a>,
    cursor: Tokens<'a>,
    literals: Vec<Value>,
    /// Whether a `>` may close the arguments of a generic.
    in_arguments: bool,
}

impl<'a> DefinitionReader<'a> {
    pub(super) fn expression(&mut self, text: &'a str, origin: DefinitionSite) -> Built<Member> {
        self.account(origin, text.len())?;
        // Most expressions are one keyword, which only a scope can hide.
        if self.scope.is_empty()
            && let Some(node) = keywords::plain(text, &mut self.builder)
        {
            return Ok(node.into());
        }
        let mut parser = Parser {
            lowering: self,
            cursor: Tokens::new(text, origin),
            literals: Vec::new(),
            in_arguments: false,
        };
        let node = parser.pipe()?;
        if parser.cursor.peek().is_none() {
            return Ok(node.into());
        }
        let member = if parser.cursor.eat("?") {
            Member { node, presence: Presence::Optional }
        } else if parser.cursor.eat("=") {
            let start = parser.cursor.start();
            let fill = parser.default()?;
            parser.lowering.defaulted(node, fill, parser.cursor.since(start))
        } else {
            return Err(parser.cursor.expected("an operator"));
        };
        if parser.cursor.peek().is_some() { Err(parser.cursor.expected("the end")) } else { Ok(member) }
    }

    /// Reads an expression that stands inside a key.
    pub(super) fn key_expression(&mut self, text: &'a str, site: DefinitionSite) -> Built {
        match self.expression(text, site)? {
            Member { node, presence: Presence::Required } => Ok(node),
            _ => Err(site.fault("a type inside a key cannot take `?` or `=`")),
        }
    }
}

impl<'a> Parser<'_, 'a> {
    #[inline]
    fn node(&mut self, term: Term) -> NodeId {
        match term {
            Term::Literal => self.literals_from(self.literals.len() - 1),
            Term::Node(node) => node,
        }
    }

    #[inline(always)]
    fn literal(&mut self, value: Value) -> Term {
        self.literals.push(value);
        Term::Literal
    }

    fn literals_from(&mut self, first: usize) -> NodeId {
        let values =
            if first == 0 { std::mem::take(&mut self.literals) } else { self.literals.split_off(first) };
        self.lowering.builder.literals(values)
    }

    /// Applies an operation for the text from `start` to here.
    #[inline]
    fn apply(
        &mut self,
        start: usize,
        inputs: &[NodeId],
        operation: impl FnOnce(&mut GraphBuilder) -> Built + 'static,
    ) -> Built {
        self.lowering.builder.apply(self.cursor.since(start), inputs, operation)
    }

    fn nested<T>(&mut self, start: usize, read: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        self.lowering.descend(self.cursor.since(start))?;
        let inner = with_stack(|| read(self))?;
        self.lowering.frame.depth -= 1;
        Ok(inner)
    }

    fn default(&mut self) -> Built<Fill> {
        let start = self.cursor.start();
        let word = if self.cursor.at_foreign_literal() {
            self.cursor.foreign_literal()?
        } else {
            self.cursor.word()
        };
        if let Some(factory) = self.lowering.scope.dialect.as_ref().and_then(|dialect| dialect.default(word))
        {
            return Ok(Fill::Factory(factory));
        }
        self.cursor.at = start;
        self.json_default(start).map(Fill::Value)
    }

    fn json_default(&mut self, start: usize) -> Built<Value> {
        match self.cursor.peek() {
            Some(b'\'' | b'"') => self.cursor.string().map(|text| Value::from(&*text)),
            Some(b'[' | b'{') => {
                let mut scanner = Scanner::starting_at(self.cursor.text, start);
                let value = scanner.value(DEFAULT_DEPTH);
                self.cursor.at = if value.is_ok() { scanner.offset() } else { self.cursor.text.len() };
                value.map_err(|error| {
                    self.cursor.since(start).fault(format!("the default is not JSON: {}", error.kind))
                })
            }
            _ if self.cursor.at_number() => self.cursor.number().map(|text| Number::known(text).into()),
            _ => keywords::literal(self.cursor.word()).ok_or_else(|| {
                self.cursor.at = start;
                self.cursor.expected("a literal").hint("text needs quotes, as in `string = 'auto'`")
            }),
        }
    }

    #[inline]
    fn pipe(&mut self) -> Built {
        let start = self.cursor.start();
        let first = self.union()?;
        if self.cursor.peek() != Some(b'|') {
            return Ok(first);
        }
        let mut stages = vec![first];
        while self.cursor.eat("|>") {
            stages.push(self.union()?);
        }
        let (second, later) = (stages[1], stages[2..].iter().map(|&it| Step::Pipe(it)).collect::<Vec<_>>());
        self.apply(start, &stages, move |builder| {
            let piped = builder.pipe(first, second)?;
            Ok(if later.is_empty() { piped } else { builder.followed_by(piped, later) })
        })
    }

    fn union(&mut self) -> Built {
        let (start, first) = (self.cursor.start(), self.literals.len());
        let mut term = self.intersection()?;
        if !self.cursor.eat_bar() {
            return Ok(self.node(term));
        }
        let (mut branches, mut place, mut more) = (Vec::new(), None, true);
        loop {
            match term {
                Term::Node(node) => branches.push(node),
                Term::Literal => _ = place.get_or_insert(branches.len()),
            }
            if !more {
                break;
            }
            term = self.intersection()?;
            more = self.cursor.eat_bar();
        }
        if let Some(place) = place {
            let literals = self.literals_from(first);
            if branches.is_empty() {
                return Ok(literals);
            }
            branches.insert(place, literals);
        }
        self.apply(start, &branches.clone(), move |builder| builder.union(&branches))
    }

    #[inline(always)]
    fn intersection(&mut self) -> Built<Term> {
        let start = self.cursor.start();
        let mut term = self.bounded()?;
        while self.cursor.eat("&") {
            let (left, right) = (self.node(term), self.bounded()?);
            let right = self.node(right);
            term =
                Term::Node(self.apply(start, &[left, right], move |builder| builder.intersect(left, right))?);
        }
        Ok(term)
    }

    /// An operand with its divisors, its bounds, and the `[]` that wrap those.
    fn bounded(&mut self) -> Built<Term> {
        let (start, depth) = (self.cursor.start(), self.lowering.frame.depth);
        let mut lower = None;
        let mut term = if self.cursor.at_number() || self.cursor.at_foreign_literal() {
            let limit = self.limit()?;
            match self.comparator() {
                Some(comparator @ (Comparator::Below | Comparator::AtMost)) => {
                    let reversed =
                        if comparator == Comparator::Below { Comparator::Above } else { Comparator::AtLeast };
                    lower = Some((reversed, limit));
                    if self.cursor.at_number() {
                        return Err(self.cursor.expected("the type that the limit bounds"));
                    }
                    self.operand()?
                }
                Some(_) => return Err(self.two_sided(start)),
                None if is_foreign(limit) => Term::Node(self.foreign(start, limit)?),
                None => self.literal(Number::known(limit).into()),
            }
        } else {
            self.operand()?
        };
        loop {
            if matches!(self.cursor.peek(), Some(b'[' | b'#')) {
                term = self.postfix(start, term)?;
            }
            if self.cursor.eat("%") {
                let (node, divisor) = (self.node(term), Number::known(self.cursor.number()?));
                term =
                    Term::Node(self.apply(start, &[node], move |builder| builder.divisible(node, &divisor))?);
            } else if let Some(comparator) = self.comparator() {
                let (node, limit) = (self.node(term), self.limit()?);
                term = Term::Node(match lower.take() {
                    None => self.bound(start, node, &[(comparator, limit)])?,
                    Some(lower) if matches!(comparator, Comparator::Below | Comparator::AtMost) => {
                        self.bound(start, node, &[lower, (comparator, limit)])?
                    }
                    Some(_) => return Err(self.two_sided(start)),
                });
            } else if lower.is_some() {
                let fault = self.cursor.since(start).fault("a bound on the left needs one on the right");
                return Err(fault.hint("put a single bound on the right, as in `number > 1`"));
            } else {
                self.lowering.frame.depth = depth;
                return Ok(term);
            }
        }
    }

    #[inline(always)]
    fn comparator(&mut self) -> Option<Comparator> {
        if self.in_arguments && self.cursor.peek() == Some(b'>') && !self.cursor.limit_ahead() {
            return None;
        }
        self.cursor.comparator()
    }

    #[inline(always)]
    fn limit(&mut self) -> Built<&'a str> {
        if self.cursor.at_foreign_literal() { self.cursor.foreign_literal() } else { self.cursor.number() }
    }

    fn two_sided(&self, start: usize) -> super::fault::DefinitionFault {
        let fault = self.cursor.since(start).fault("a two-sided bound takes only `<` and `<=`");
        fault.hint("write the lower limit first, as in `0 < number <= 5`")
    }

    fn bound(&mut self, start: usize, node: NodeId, limits: &[(Comparator, &str)]) -> Built {
        let (site, builder) = (self.cursor.since(start), &mut self.lowering.builder);
        // A dialect may compare its own values with a number, as in `Date > 0`.
        let bounds_foreign = builder.is_settled(node) && builder.nodes[node].types == Types::FOREIGN;
        if builder.is_settled(node) && !bounds_foreign && !limits.iter().any(|(_, limit)| is_foreign(limit)) {
            builder.site = site;
            return builder.bound(node, Measure::Either, limits);
        }
        limits.iter().try_fold(node, |node, &(comparator, limit)| {
            if !bounds_foreign && !is_foreign(limit) {
                let limit = limit.to_owned();
                return self.apply(start, &[node], move |it| {
                    it.bound(node, Measure::Either, &[(comparator, &limit)])
                });
            }
            let schema = self.lowering.scope.dialect.as_ref().and_then(|it| it.bound(comparator, limit));
            let schema = schema
                .ok_or_else(|| site.fault(format!("{} cannot be a limit here", in_backticks(limit))))?;
            let limit = self.lowering.embed(&schema, site)?;
            self.apply(start, &[node], move |builder| builder.intersect(node, limit))
        })
    }

    fn postfix(&mut self, start: usize, mut term: Term) -> Built<Term> {
        loop {
            match self.cursor.peek() {
                Some(b'[') => {
                    if !(self.cursor.eat("[") && self.cursor.eat("]")) {
                        return Err(self.cursor.expected("`]`"));
                    }
                    self.lowering.descend(self.cursor.since(start))?;
                    let item = self.node(term);
                    term = Term::Node(self.lowering.builder.array(item));
                }
                Some(b'#') => {
                    self.cursor.eat("#");
                    self.cursor.peek();
                    if self.cursor.word().is_empty() {
                        return Err(self.cursor.expected("the name of a brand"));
                    }
                }
                _ => return Ok(term),
            }
        }
    }

    fn operand(&mut self) -> Built<Term> {
        let start = self.cursor.start();
        let node = match self.cursor.peek() {
            Some(b'\'' | b'"') => {
                let text = self.cursor.string()?;
                return Ok(self.literal(Value::String(Text::new(text))));
            }
            Some(b'/') => self.pattern(start)?,
            Some(b'`') => {
                let source = keywords::template(&self.cursor.string()?);
                self.matching(start, &source.map_err(|message| self.cursor.since(start).fault(message))?)?
            }
            Some(b'(') => {
                self.cursor.eat("(");
                let outer = std::mem::replace(&mut self.in_arguments, false);
                let node = self.nested(start, Self::pipe)?;
                self.in_arguments = outer;
                if !self.cursor.eat(")") {
                    return Err(self.cursor.expected("`)`"));
                }
                node
            }
            _ if self.cursor.at_number() => {
                let number = Number::known(self.cursor.number()?);
                return Ok(self.literal(number.into()));
            }
            _ if self.cursor.at_foreign_literal() => {
                let word = self.cursor.foreign_literal()?;
                self.foreign(start, word)?
            }
            _ => match self.cursor.word() {
                "" => return Err(self.cursor.expected("a type")),
                "keyof" => self.nested(start, |parser| {
                    let object = parser.operand().and_then(|term| parser.postfix(start, term))?;
                    let object = parser.node(object);
                    parser.apply(start, &[object], move |builder| builder.keyof(object))
                })?,
                name => return self.name(start, name),
            },
        };
        Ok(Term::Node(node))
    }

    fn pattern(&mut self, start: usize) -> Built {
        // The slash needs its backslash only between slashes.
        let parts: Vec<_> =
            self.cursor.enclosed()?.split(r"\\").map(|part| part.replace(r"\/", "/")).collect();
        let (source, flags) = (parts.join(r"\\"), self.cursor.word());
        if flags.chars().any(|flag| !"imsug".contains(flag) || flags.matches(flag).count() > 1) {
            let fault =
                self.cursor.since(start).fault(format!("{} is not a set of flags", in_backticks(flags)));
            return Err(fault.hint("a pattern takes `i`, `m`, `s` and `u`"));
        }
        let modifiers = flags.replace(['u', 'g'], "");
        // Read on its own first, so that `/a)(b/i` cannot borrow the group's parentheses.
        let plain = self.matching(start, &source)?;
        if modifiers.is_empty() {
            Ok(plain)
        } else {
            self.matching(start, &format!("(?{modifiers}:{source})"))
        }
    }

    fn matching(&mut self, start: usize, source: &str) -> Built {
        let builder = &mut self.lowering.builder;
        builder.site = self.cursor.since(start);
        builder.charge(PATTERN_COST)?;
        builder.matching(source)
    }

    fn foreign(&mut self, start: usize, word: &str) -> Built {
        let site = self.cursor.since(start);
        match self.lowering.scope.dialect.as_ref().and_then(|dialect| dialect.word(word)) {
            Some(schema) => self.lowering.embed(&schema, site),
            None => Err(site.fault(format!("{} exists only in JavaScript", in_backticks(word)))),
        }
    }

    #[inline]
    fn name(&mut self, start: usize, name: &'a str) -> Built<Term> {
        let (scope, frame) = (self.lowering.scope, &mut self.lowering.frame);
        let term = if let Some(&(_, node)) = frame.parameters.iter().find(|(parameter, _)| *parameter == name)
        {
            frame.mentioned.push(node);
            Term::Node(node)
        } else if let Some(position) = scope.aliases.position(name) {
            let parameters =
                scope.aliases.entries()[position].1.parameters.iter().map(|(name, _)| name.as_str());
            let arguments = self.arguments(start, name, &parameters.collect::<Vec<_>>())?;
            Term::Node(self.lowering.alias(position, arguments, self.cursor.since(start))?)
        } else if let Some(schema) = scope.dialect.as_ref().and_then(|dialect| dialect.word(name)) {
            Term::Node(self.lowering.embed(&schema, self.cursor.since(start))?)
        } else if let Some(node) = keywords::lower(name, &mut self.lowering.builder) {
            Term::Node(node)
        } else if let Some(value) = keywords::literal(name) {
            self.literal(value)
        } else if name == "this" {
            let this = *frame.this.get_or_insert_with(|| self.lowering.builder.placeholder());
            frame.mentioned.push(this);
            Term::Node(this)
        } else if let Some(&(_, parameters, generic)) = Generic::ALL.iter().find(|(known, ..)| *known == name)
        {
            let arguments = self.arguments(start, name, parameters)?;
            Term::Node(generic.apply(&mut self.lowering.builder, &arguments, self.cursor.since(start))?)
        } else {
            let declared = frame.parameters.iter().map(|&(name, _)| name).chain(scope.aliases.keys());
            return Err(keywords::unknown(name, declared, self.cursor.since(start)));
        };
        if self.cursor.at < self.cursor.text.len() && self.cursor.text.as_bytes()[self.cursor.at] == b'<' {
            self.refuse_arguments(start, name)?;
        }
        Ok(term)
    }

    #[cold]
    fn refuse_arguments(&self, start: usize, name: &str) -> Built<()> {
        let mut ahead = self.cursor.clone();
        if self.cursor.limit_ahead()
            || ahead.comparator() != Some(Comparator::Below)
            || ahead.peek().is_none()
        {
            return Ok(());
        }
        let fault = self.cursor.since(start).fault(format!("{} takes no arguments", in_backticks(name)));
        Err(fault.maybe_hint((name == "Array").then(|| "write an array of T as `T[]`".into())))
    }

    fn arguments(&mut self, start: usize, name: &str, parameters: &[&str]) -> Built<Vec<NodeId>> {
        let mut arguments = Vec::new();
        if !parameters.is_empty() && self.cursor.eat("<") {
            let outer = std::mem::replace(&mut self.in_arguments, true);
            while arguments.is_empty() || self.cursor.eat(",") {
                let place = self.cursor.text.as_ptr().addr() + self.cursor.at;
                let before = self.lowering.frame.mentioned.len();
                let node = self.nested(start, Self::pipe)?;
                // Text that is read again gives the same node, so that a recursive generic finds itself.
                let key = (place, self.lowering.frame.mentioned[before..].to_vec());
                arguments.push(*self.lowering.arguments.entry(key).or_insert(node));
            }
            self.in_arguments = outer;
            if !self.cursor.eat(">") {
                return Err(self.cursor.expected("`,` or `>`"));
            }
        }
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            let fault = self
                .cursor
                .since(start)
                .fault(format!("{} takes {wanted} argument(s), not {given}", in_backticks(name)));
            return Err(fault.hint(format!("write `{name}<{}>`", parameters.join(", "))));
        }
        Ok(arguments)
    }
}

/// Whether a limit is a host language's literal, and not a number.
#[inline]
fn is_foreign(limit: &str) -> bool {
    limit.starts_with(['d', 'x']) || limit.contains('n')
}

impl GraphBuilder {
    /// The strings in which the pattern `source` matches.
    pub(super) fn matching(&mut self, source: &str) -> Built {
        let pattern = Pattern::new(source).map_err(|error| self.fault(format!("bad pattern: {error}")))?;
        let mut node = Node::of(Types::STRING);
        node.string_mut().patterns.push(pattern);
        Ok(self.add(node))
    }
}
