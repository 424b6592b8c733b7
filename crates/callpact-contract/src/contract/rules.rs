//! Invariants and decisions.

use callpact::check::Quotes;
use callpact::json::Object;
use callpact::mask::MASK;
use callpact::{Path, Value, object};

use super::expression::{Evaluation, Expression};
use super::failure::{complaint, excerpt};
use super::mask::MaskMode;
use super::premise::{MaskTrace, Premise};
use super::step::HostCall;
use super::{Contract, Failure, FailureKind};

/// An invariant or a decision.
#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) name: String,
    pub(crate) place: Path,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    Expression(Expression),
    Call(HostCall),
}

impl Rule {
    /// Its expression, unless it is a function.
    fn source(&self) -> Option<&str> {
        match &self.body {
            Body::Expression(expression) => Some(&expression.source),
            Body::Call(_) => None,
        }
    }
}

impl Rule {
    /// The rule as a contract file has it.
    pub(crate) fn written(&self) -> Value {
        match &self.body {
            Body::Expression(expression) => expression.source.trim().into(),
            Body::Call(call) => callpact::object! { "call" => call.name.as_str() },
        }
    }
}

/// What a contract makes of a value in which some paths may be masked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The value in the version that was asked for. What was worked out from a mask is a mask.
    pub value: Value,
    /// Each decision's outcome, which is [`MASK`] where it could not be judged. It is empty
    /// after [`Contract::migrate_masked`].
    pub decisions: Object,
    /// What would have had to look behind a mask.
    pub unjudged: Vec<Unjudged>,
    /// All that was taken on trust because of a mask.
    #[doc(hidden)]
    pub premises: Vec<Premise>,
}

/// A step or a rule that would have had to look behind a mask.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Unjudged {
    /// What it is.
    pub kind: RuleKind,
    /// Its name.
    pub name: String,
}

callpact::serialize_as_json!(Judgement, Unjudged);

impl Judgement {
    /// Its `value`, `decisions` and `unjudged` as one JSON object.
    pub fn to_json(&self) -> Value {
        let unjudged: Value = self.unjudged.iter().map(Unjudged::to_json).collect();
        object! { "value" => self.value.clone(), "decisions" => self.decisions.clone(), "unjudged" => unjudged }
    }
}

impl Unjudged {
    /// Its `kind` and `name` as one JSON object.
    pub fn to_json(&self) -> Value {
        object! { "kind" => self.kind.as_str(), "name" => self.name.clone() }
    }
}

callpact::codes! {
    /// The parts of a contract that look at values.
    RuleKind:
    /// A migration step.
    Step = "step",
    /// An invariant.
    Invariant = "invariant",
    /// A decision.
    Decision = "decision",
}

impl std::fmt::Display for Unjudged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} `{}`", self.kind.as_str(), self.name)
    }
}

impl Contract {
    /// The outcome of `rule` for a value of the newest version; `None` if a mask hides it.
    fn outcome(&self, rule: &Rule, value: &Value, masks: MaskMode) -> Result<Option<Value>, String> {
        match &rule.body {
            Body::Expression(it) => {
                Evaluation::new(it, &self.newest_version().stored, value, masks).evaluate(None)
            }
            Body::Call(call) if masks == MaskMode::Honoured && call.needs_mask_in(value) => Ok(None),
            Body::Call(call) => call.run(value).map(Some),
        }
    }

    /// The invariants, then the decisions.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.0.invariants.iter().chain(&self.0.decisions)
    }

    /// The invariants, and the decisions.
    pub(crate) fn rules_by_kind(&self) -> [&[Rule]; 2] {
        [&self.0.invariants, &self.0.decisions]
    }

    /// Why `rule` has no outcome for a value of the newest version, if it has none.
    pub(crate) fn try_rule(&self, rule: &Rule, value: &Value) -> Result<(), String> {
        self.outcome(rule, value, MaskMode::Plain).map(drop)
    }

    fn broken(&self, kind: FailureKind, rule: &Rule, problem: String, quotes: Quotes) -> Failure {
        let error = complaint(Path::root(), &format!("a value that passes `{}`", rule.name), problem);
        Failure::of(kind, Some(self.newest()), Some(&rule.name), error.quoting(quotes))
    }

    pub(super) fn check_invariants(&self, value: &Value, trace: &mut MaskTrace) -> Result<(), Failure> {
        for rule in &self.0.invariants {
            let (problem, quotes) = match (self.outcome(rule, value, trace.mode), &rule.body) {
                (Ok(Some(Value::Bool(true))), _) => continue,
                (Ok(None), _) => {
                    trace.note_rule(RuleKind::Invariant, &rule.name, rule.source());
                    continue;
                }
                (Ok(Some(Value::Bool(false))), Body::Expression(it)) => {
                    (format!("must satisfy {}", it.source.trim()), Quotes::Nothing)
                }
                (Ok(Some(Value::Bool(false))), Body::Call(call)) => {
                    (format!("must satisfy `{}`", call.name), Quotes::Nothing)
                }
                (Ok(Some(other)), _) => {
                    (format!("gives {}, not true or false", excerpt(&other)), Quotes::Actual)
                }
                (Err(why), _) => (why, Quotes::Actual),
            };
            return Err(self.broken(FailureKind::Invariant, rule, problem, quotes));
        }
        Ok(())
    }

    pub(super) fn run_decisions(&self, value: &Value, trace: &mut MaskTrace) -> Result<Object, Failure> {
        let decide = |rule: &Rule| {
            let outcome = self.outcome(rule, value, trace.mode);
            let outcome =
                outcome.map_err(|why| self.broken(FailureKind::Decision, rule, why, Quotes::Actual))?;
            if outcome.is_none() {
                trace.note_rule(RuleKind::Decision, &rule.name, rule.source());
            }
            Ok((rule.name.clone(), outcome.unwrap_or_else(|| MASK.into())))
        };
        self.0.decisions.iter().map(decide).collect()
    }
}
