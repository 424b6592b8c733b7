//! Running a migration step on a value.

use callpact::json::{Object, Text};
use callpact::mask::{MASK, index_of, is_mask};
use callpact::{Code, Error, Path, Value};

use super::Part;
use super::expression::{Evaluation, Expression};
use super::failure::{complaint, excerpt};
use super::mask::MaskMode;
use super::shape::SchemaEditor;
use super::step::{Action, Pairs, Step, WhenTest};

type StepResult = Result<(), Box<Error>>;

struct StepRun<'a> {
    step: &'a Step,
    masks: MaskMode,
    /// Whether a mask stood where the step had to look.
    needs_mask: bool,
    path: Path,
    /// For `compute`: the value as it was before the step, so that no element sees another's result.
    session: Option<Evaluation<'a>>,
}

impl Step {
    /// Changes `value`, and says whether a mask kept the step from doing its work in full.
    pub(super) fn apply(&self, value: &mut Value, masks: MaskMode) -> Result<bool, Box<Error>> {
        let original = matches!(self.action, Action::Compute { .. }).then(|| value.clone());
        let session = match (&self.action, &original) {
            (Action::Compute { expression, .. }, Some(original)) => {
                Some(Evaluation::new(expression, &self.before, original, masks))
            }
            _ => None,
        };
        let mut run = StepRun { step: self, masks, needs_mask: false, path: Path::root(), session };
        run.walk(value, 0, false)?;
        Ok(run.needs_mask)
    }

    /// Turns a result of the step into a value that it may have come from, as far as the step's own
    /// words tell. Unlike the way back this guesses, and so serves only the search for an example.
    pub(crate) fn undo_roughly(&self, value: &mut Value) {
        let action = match &self.action {
            Action::Move { from, to, .. } => Action::Move { from: to.clone(), to: from.clone(), kept: 0 },
            Action::Map(pairs) => {
                let mut editor = SchemaEditor::new(&self.before);
                let found = editor.seen_by(self, &self.scope);
                let (values, mut back) = (editor.schema(found), Pairs::default());
                for (from, to) in pairs.list().iter().filter(|(from, _)| values.allows(from)) {
                    back.add(to.clone(), from.clone());
                }
                Action::Map(back)
            }
            Action::Wrap(key) => Action::Unwrap(key.clone()),
            Action::Unwrap(key) => Action::Wrap(key.clone()),
            Action::Convert(conversion) => conversion.reversed().map_or(Action::OneWay(""), Action::Convert),
            _ => return,
        };
        _ = Self { action, ..self.clone() }.apply(value, MaskMode::Plain);
    }
}

impl StepRun<'_> {
    fn is_hidden(&self, value: &Value) -> bool {
        self.masks == MaskMode::Honoured && is_mask(value)
    }

    /// `unsure` says that a mask hides whether the step applies here.
    fn walk(&mut self, value: &mut Value, depth: usize, mut unsure: bool) -> StepResult {
        for guard in self.step.guards.iter().filter(|guard| guard.depth == depth) {
            match self.holds(guard, value) {
                Some(true) => {}
                Some(false) => return Ok(()),
                None => unsure = true,
            }
        }
        let part = self.step.scope.get(depth);
        if self.is_hidden(value) || (unsure && part.is_none()) {
            self.needs_mask = true;
            *value = MASK.into();
            return Ok(());
        }
        let mut enter = |segment: callpact::json::Segment, inner: &mut Value| {
            self.path.push(segment);
            self.walk(inner, depth + 1, unsure)?;
            self.path.pop();
            Ok(())
        };
        match (part, value) {
            (None, value) => self.act(value),
            (Some(Part::Every), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    enter(index.into(), item)?;
                }
                Ok(())
            }
            (Some(Part::Every), Value::Object(members)) => {
                for (key, member) in members.iter_mut() {
                    enter(key.into(), member)?;
                }
                Ok(())
            }
            (Some(Part::Key(key)), Value::Object(members)) => {
                members.get_mut(key).map_or(Ok(()), |member| enter(key.as_str().into(), member))
            }
            (Some(Part::Key(key)), Value::Array(items)) => match index_of(key) {
                Some(index) if index < items.len() => enter(index.into(), &mut items[index]),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn holds(&self, guard: &WhenTest, value: &Value) -> Option<bool> {
        match self.follow(value, &guard.keys) {
            Some(tag) if self.is_hidden(tag) => None,
            tag => Some(tag.is_some_and(|tag| guard.values.contains(tag))),
        }
    }

    /// The value that `keys` lead to, or the mask that hides it.
    fn follow<'v>(&self, value: &'v Value, keys: &[Text]) -> Option<&'v Value> {
        keys.iter()
            .try_fold(value, |value, key| if self.is_hidden(value) { Some(value) } else { value.get(key) })
    }

    fn fault(
        &self,
        code: Code,
        keys: &[Text],
        expected: impl Into<Text>,
        actual: impl Into<Text>,
    ) -> Box<Error> {
        Box::new(Error::new(code, self.path_to(keys), expected, actual))
    }

    fn path_to(&self, keys: &[Text]) -> Path {
        self.path.iter().cloned().chain(keys.iter().map(|key| key.as_str().into())).collect()
    }

    fn act(&mut self, value: &mut Value) -> StepResult {
        match &self.step.action {
            Action::Move { from, to, kept } => return self.relocate(value, from, to, *kept),
            Action::Add { keys, value: filler } => {
                if value.as_object().is_some() && self.follow(value, keys).is_none() {
                    let missing =
                        || self.fault(Code::Required, keys, "given, as no default is safe", "missing");
                    self.put(value, keys, filler.clone().ok_or_else(missing)?)?;
                }
            }
            Action::Drop { keys, only } => {
                self.needs_mask |=
                    only.is_some() && self.follow(value, keys).is_some_and(|it| self.is_hidden(it));
                if only.is_none() || self.follow(value, keys) == only.as_ref() {
                    take(value, keys, 0);
                }
            }
            Action::Map(pairs) => {
                let unpaired = || {
                    let expected = match pairs.merged.contains(value) {
                        true => "a value that `back` has a pair for, as several old values become it",
                        false => "a value that the map has a pair for",
                    };
                    self.fault(Code::Unit, &[], expected, excerpt(value))
                };
                *value = pairs.get(value).ok_or_else(unpaired)?.clone();
            }
            Action::Wrap(None) => *value = Value::Array(vec![std::mem::take(value)]),
            Action::Wrap(Some(key)) => *value = callpact::object! { key.clone() => std::mem::take(value) },
            Action::Unwrap(key) => *value = self.unwrap(value, key.as_deref())?,
            Action::Convert(conversion) => {
                *value = (conversion.run(value))
                    .map_err(|(code, expected)| self.fault(code, &[], expected, excerpt(value)))?;
            }
            Action::Compute { keys, expression } => return self.compute(value, keys, expression),
            Action::Call(call) if self.masks == MaskMode::Honoured && call.needs_mask_in(value) => {
                self.needs_mask = true;
                *value = MASK.into();
            }
            Action::Call(call) => {
                let refused = |why| complaint(self.path.clone(), "a value that the function takes", why);
                *value = call.run(value).map_err(refused)?;
            }
            Action::OneWay(why) => {
                let problem = format!("has no way back: {why}");
                return Err(Box::new(complaint(self.path.clone(), "a value with a way back", problem)));
            }
        }
        Ok(())
    }

    fn relocate(&mut self, value: &mut Value, from: &[Text], to: &[Text], kept: usize) -> StepResult {
        let Some(source) = self.follow(value, from) else { return Ok(()) };
        let hidden = self.is_hidden(source);
        // Look before removing, and never overwrite: the value there would be lost.
        if let Some(occupant) = self.follow(value, to).filter(|occupant| !self.is_hidden(occupant)) {
            let expected = format!("absent, since {} moves there", self.path_to(from));
            return Err(self.fault(Code::Undeclared, to, expected, excerpt(occupant)));
        }
        if let ([old], [new], Value::Object(members)) = (from, to, &mut *value) {
            let renamed =
                |(key, member): (Text, Value)| (if key == *old { new.clone() } else { key }, member);
            *members = std::mem::take(members).into_iter().map(renamed).collect();
            return Ok(());
        }
        let moved = take(value, from, kept).or_else(|| hidden.then(|| MASK.into()));
        moved.map_or(Ok(()), |moved| self.put(value, to, moved))
    }

    /// Sets the value at `keys`, making the objects on the way.
    fn put(&self, mut value: &mut Value, keys: &[Text], member: Value) -> StepResult {
        for (depth, key) in keys.iter().enumerate() {
            value = match value {
                Value::Object(members) => {
                    if !members.contains_key(key) {
                        members.insert(key.clone(), Object::new().into());
                    }
                    members.get_mut(key).expect("the key was just made")
                }
                hidden if self.is_hidden(hidden) => return Ok(()),
                other => return Err(self.fault(Code::Domain, &keys[..depth], "an object", excerpt(other))),
            };
        }
        *value = member;
        Ok(())
    }

    fn unwrap(&self, value: &mut Value, key: Option<&str>) -> Result<Value, Box<Error>> {
        let inner = match (key, &mut *value) {
            (None, Value::Array(items)) if items.len() == 1 => items.pop(),
            (Some(key), Value::Object(members)) if members.len() == 1 => members.remove(key),
            _ => None,
        };
        let wrapper = |key| format!("an object with the one key {}", Value::from(key));
        let expected = || key.map_or("an array of one item".to_owned(), wrapper);
        inner.ok_or_else(|| self.fault(Code::Domain, &[], expected(), excerpt(value)))
    }

    fn compute(&mut self, value: &mut Value, keys: &[Text], expression: &Expression) -> StepResult {
        if !keys.is_empty() && value.as_object().is_none() {
            return Ok(());
        }
        let (absent, path) = (self.follow(value, keys).is_none(), self.path_to(keys));
        let session = self.session.as_mut().expect("`apply` opens a session for `compute`");
        let result = match session.evaluate(Some(&path)) {
            Ok(result) => result,
            // The expression rewrites a key that is not there.
            Err(_) if absent && expression.needs_its_target(&self.step.target()) => return Ok(()),
            Err(why) => return Err(Box::new(complaint(path, "a value that the expression takes", why))),
        };
        self.needs_mask |= result.is_none();
        self.put(value, keys, result.unwrap_or_else(|| MASK.into()))
    }
}

/// Removes the value at `keys`, and the objects that this empties below the first `kept` keys.
fn take(value: &mut Value, keys: &[Text], kept: usize) -> Option<Value> {
    let (members, (key, rest)) = (value.as_object_mut()?, keys.split_first()?);
    if rest.is_empty() {
        return members.remove(key);
    }
    let inner = members.get_mut(key)?;
    let taken = take(inner, rest, kept.saturating_sub(1))?;
    if kept == 0 && inner.as_object().is_some_and(Object::is_empty) {
        members.remove(key);
    }
    Some(taken)
}
