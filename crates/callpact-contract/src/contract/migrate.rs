//! Taking a value from one version to another.

use callpact::json::{Object, Text};
use callpact::mask::holds_mask;
use callpact::repair::{ParseOptions, Repair, candidates};
use callpact::wire::Target;
use callpact::{Code, Error, Path, Refusal, Schema, Value, object};

use super::failure::excerpt;
use super::mask::MaskMode;
use super::premise::MaskTrace;
use super::{Contract, Failure, FailureKind, Hole, Judgement, Route, Version};

/// What was read from a model's text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// The version that the model wrote.
    pub version: u32,
    /// The value, with the contract's version key if it has one.
    pub value: Value,
    /// What `parse` changed. The paths are those of the version that the model wrote.
    pub repairs: Vec<Repair>,
}

callpact::serialize_as_json!(Reading);

impl Reading {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let repairs: Value = self.repairs.iter().map(Repair::to_json).collect();
        object! { "ok" => true, "value" => self.value.clone(), "repairs" => repairs, "version" => self.version }
    }
}

/// A checked value on its way between versions. It has no version key meanwhile.
struct Migrating {
    value: Value,
    /// The position of its version in the contract.
    at: usize,
    /// Whether all its keys are declared.
    is_exact: bool,
}

impl Contract {
    /// The version of a stored value: what its version key says, or else `from`. It is never guessed.
    pub fn version_of(&self, value: &Value, from: Option<u32>) -> Result<u32, Failure> {
        let stamp = self.version_key().and_then(|key| value.get(key));
        let number = match stamp {
            Some(stamp) => {
                let number = stamp.as_integer().or_else(|| stamp.as_str()?.parse().ok());
                number.ok_or_else(|| self.unknown_version(stamp, self.version_key()))?
            }
            None => from.ok_or_else(|| self.no_version())?,
        };
        let known = self.version(number).map(Version::number);
        known.ok_or_else(|| {
            self.unknown_version(&number.into(), self.version_key().filter(|_| stamp.is_some()))
        })
    }

    /// Takes a stored value to version `to`. `from` is its version if it does not say so itself.
    ///
    /// The value is checked before and after each version's steps, and against the invariants if
    /// either end of its way is the newest version. One that is at `to` already comes back as it
    /// is, with the version key added if that was missing.
    pub fn migrate(&self, value: Value, from: Option<u32>, to: u32) -> Result<Value, Failure> {
        self.carry(value, from, to, &mut MaskTrace::new(MaskMode::Plain))
    }

    /// [`migrate`](Self::migrate) for a value with [`MASK`](super::MASK) in some places. A mask counts
    /// as valid, and follows the steps.
    pub fn migrate_masked(&self, value: Value, from: Option<u32>, to: u32) -> Result<Judgement, Failure> {
        let mut trace = MaskTrace::new(MaskMode::Honoured);
        let value = self.carry(value, from, to, &mut trace)?;
        Ok(Judgement { value, decisions: Object::new(), unjudged: trace.unjudged, premises: trace.premises })
    }

    /// The decisions for a stored value of any version, once it has passed the invariants.
    pub fn decide(&self, value: &Value, from: Option<u32>) -> Result<Object, Failure> {
        Ok(self.judge(value.clone(), from)?.decisions)
    }

    /// Takes a stored value to the newest version, checks the invariants and makes the decisions.
    pub fn judge(&self, value: Value, from: Option<u32>) -> Result<Judgement, Failure> {
        self.judgement(value, from, MaskMode::Plain)
    }

    /// Takes a value with [`MASK`](super::MASK) in some places to the newest version, and runs each
    /// invariant and decision that need not look behind a mask.
    pub fn judge_masked(&self, value: Value, from: Option<u32>) -> Result<Judgement, Failure> {
        self.judgement(value, from, MaskMode::Honoured)
    }

    /// Parses a model's text as the version that it is, with no migration and no invariants.
    ///
    /// That version is `from`, or else what the text's version key says, or else the one that the
    /// contract [writes](Self::write), if no other takes the text. A version key that contradicts `from`
    /// is refused.
    pub fn read(
        &self,
        text: &(impl AsRef<[u8]> + ?Sized),
        from: Option<u32>,
        options: &ParseOptions,
    ) -> Result<Reading, Failure> {
        self.read_wire(text, from, None, options)
    }

    /// [`read`](Self::read) for text in a wire form: that of the version's schema for `target`.
    ///
    /// A wire form was made of one version. Unless `from` or the text says which, it is the one that the
    /// contract [writes](Self::write). Once that has changed, a text that another version takes too is refused.
    pub fn read_wire(
        &self,
        text: &(impl AsRef<[u8]> + ?Sized),
        from: Option<u32>,
        target: Option<Target>,
        options: &ParseOptions,
    ) -> Result<Reading, Failure> {
        let number = match (from, self.versions()) {
            (Some(number), _) => number,
            (None, [only]) => only.number,
            (None, _) => match (target, &self.written()[..]) {
                (Some(_), &[only]) => self.version_in(text.as_ref(), None, options).unwrap_or(only),
                _ => self.version_in(text.as_ref(), target, options)?,
            },
        };
        let version = &self.versions()[self.position(number)?];
        let options =
            ParseOptions { destructive: options.destructive || self.destructive(), ..options.clone() };
        let parsed = match target {
            Some(target) => version.wire(target).parse(text, &options),
            None => version.stamped_schema().parse_with(text, &options),
        };
        let (value, repairs) =
            parsed.map_err(|refusal| Failure::invalid(Some(number), refusal))?.into_parts();
        Ok(Reading { version: number, value: self.stamped_as_asked(value, version)?, repairs })
    }

    /// A value that a guard has parsed as version `number`, as [`read`](Self::read) would give it.
    #[doc(hidden)]
    pub fn with_version_key(&self, value: Value, number: u32) -> Value {
        let stamped =
            self.version(number).and_then(|version| self.stamped_as_asked(value.clone(), version).ok());
        stamped.unwrap_or(value)
    }

    /// A value that was parsed as `version`, with its version key. A key that says otherwise is refused.
    pub(super) fn stamped_as_asked(&self, mut value: Value, version: &Version) -> Result<Value, Failure> {
        let number = version.number;
        if self.version_of(&value, Some(number))? != number {
            let key = self.version_key().unwrap_or_default();
            let error =
                Error::new(Code::Unit, Path::root().join(key), number.to_string(), excerpt(&value[key]));
            return Err(Failure::invalid(Some(number), error.into()));
        }
        let place = self.take_stamp(&mut value);
        self.stamp(&mut value, version, place);
        Ok(value)
    }

    /// Parses a model's text of any version, as [`read`](Self::read) does, into version `to`.
    ///
    /// The invariants hold whatever `to` is: the value is taken to the newest version to check them.
    pub fn parse(
        &self,
        text: &(impl AsRef<[u8]> + ?Sized),
        from: Option<u32>,
        to: u32,
        options: &ParseOptions,
    ) -> Result<Reading, Failure> {
        self.parse_wire(text, from, to, None, options)
    }

    /// [`parse`](Self::parse) for text in a wire form, as [`read_wire`](Self::read_wire) reads it.
    pub fn parse_wire(
        &self,
        text: &(impl AsRef<[u8]> + ?Sized),
        from: Option<u32>,
        to: u32,
        target: Option<Target>,
        options: &ParseOptions,
    ) -> Result<Reading, Failure> {
        let reading = self.read_wire(text, from, target, options)?;
        let from = Some(reading.version);
        if !self.0.invariants.is_empty() && reading.version.max(to) < self.newest() {
            self.migrate(reading.value.clone(), from, self.newest())?;
        }
        Ok(Reading { value: self.migrate(reading.value, from, to)?, ..reading })
    }

    fn version_in(
        &self,
        text: &[u8],
        target: Option<Target>,
        options: &ParseOptions,
    ) -> Result<u32, Failure> {
        let Some(key) = self.version_key() else { return self.version_by_fit(text, target, options) };
        let unread = |refusal| Failure::invalid(None, refusal);
        options.check_own_stop().map_err(unread)?;
        let found = candidates(text, self.newest_version().schema().limits()).map_err(unread)?;
        let stamped = found.iter().filter(|value| value.get(key).is_some());
        let mut numbers = stamped.map(|value| self.version_of(value, None));
        let Some(first) = numbers.next().transpose()? else {
            return self.version_by_fit(text, target, options);
        };
        if numbers.any(|other| other != Ok(first)) {
            let error = Error::new(Code::Unit, Path::root().join(key), "given once", "given two values");
            return Err(Failure::of(FailureKind::NoVersion, None, None, error));
        }
        Ok(first)
    }

    /// The version of a text that names none: the one that is written, unless another would take it too.
    ///
    /// A call may have been asked for before `write` changed, so it may also be an earlier one that alone takes it.
    fn version_by_fit(
        &self,
        text: &[u8],
        target: Option<Target>,
        options: &ParseOptions,
    ) -> Result<u32, Failure> {
        let write = self.write();
        let takes = |&number: &u32| self.read_wire(text, Some(number), target, options).is_ok();
        let others = self.versions().iter().map(Version::number).filter(|&number| number != write);
        match others.filter(takes).collect::<Vec<_>>()[..] {
            [] => Ok(write),
            [earlier] if self.written().contains(&earlier) && !takes(&write) => Ok(earlier),
            _ => Err(self.no_version()),
        }
    }

    fn no_version(&self) -> Failure {
        let error = match self.version_key() {
            Some(key) => Error::new(Code::Required, Path::root().join(key), "the value's version", "missing"),
            None => Error::new(
                Code::Required,
                Path::root(),
                "given with its version, as the contract has no `version_key`",
                "",
            ),
        };
        Failure::of(FailureKind::NoVersion, None, None, error)
    }

    fn unknown_version(&self, number: &Value, key: Option<&str>) -> Failure {
        let known: Vec<_> = self.versions().iter().map(|version| version.number.to_string()).collect();
        let expected = format!("a version of {}: {}", self.name(), known.join(", "));
        let error = Error::new(Code::Unit, key.into_iter().collect(), expected, excerpt(number));
        Failure::of(FailureKind::UnknownVersion, None, None, error)
    }

    fn position(&self, number: u32) -> Result<usize, Failure> {
        let found = self.versions().binary_search_by_key(&number, Version::number);
        found.map_err(|_| self.unknown_version(&number.into(), None))
    }

    fn judgement(&self, value: Value, from: Option<u32>, masks: MaskMode) -> Result<Judgement, Failure> {
        let mut trace = MaskTrace::new(masks);
        let (migrating, place) = self.depart(value, from, &mut trace)?;
        let mut value = self.travel(migrating, self.versions().len() - 1, &mut trace)?;
        let decisions = self.run_decisions(&value, &mut trace)?;
        self.stamp(&mut value, self.newest_version(), place);
        Ok(Judgement { value, decisions, unjudged: trace.unjudged, premises: trace.premises })
    }

    fn carry(
        &self,
        value: Value,
        from: Option<u32>,
        to: u32,
        trace: &mut MaskTrace,
    ) -> Result<Value, Failure> {
        let goal = self.position(to)?;
        // Checking may fill defaults, which a value that stays where it is must not get.
        let unchanged = (self.version_of(&value, from)? == to).then(|| value.clone());
        let (migrating, place) = self.depart(value, from, trace)?;
        let mut value = self.travel(migrating, goal, trace)?;
        if let Some(mut unchanged) = unchanged {
            self.take_stamp(&mut unchanged);
            value = unchanged;
        }
        self.stamp(&mut value, &self.versions()[goal], place);
        Ok(value)
    }

    /// Checks a value in its own version. Also gives the place that its version key had.
    fn depart(
        &self,
        mut value: Value,
        from: Option<u32>,
        trace: &mut MaskTrace,
    ) -> Result<(Migrating, usize), Failure> {
        let number = self.version_of(&value, from)?;
        let (at, place) = (self.position(number)?, self.take_stamp(&mut value));
        let mut migrating = Migrating { value, at, is_exact: false };
        self.admit(&mut migrating, trace.mode).map_err(|refusal| Failure::invalid(Some(number), refusal))?;
        trace.note_schema(&self.versions()[at], None, &migrating.value);
        Ok((migrating, place))
    }

    fn travel(&self, mut migrating: Migrating, goal: usize, trace: &mut MaskTrace) -> Result<Value, Failure> {
        loop {
            if migrating.at + 1 == self.versions().len() {
                self.check_invariants(&migrating.value, trace)?;
            }
            if migrating.at == goal {
                return Ok(migrating.value);
            }
            let next = if migrating.at < goal { migrating.at + 1 } else { migrating.at - 1 };
            self.hop(&mut migrating, next, trace)?;
        }
    }

    /// Takes a value from the version at position `at` to its neighbour at `next`, with no invariants.
    /// It is `None` if `parse` cannot give that value, so that it says nothing about the migration.
    pub(crate) fn try_hop(&self, mut value: Value, at: usize, next: usize) -> Option<Result<Value, Failure>> {
        self.take_stamp(&mut value);
        let mut migrating = Migrating { value, at, is_exact: false };
        self.admit(&mut migrating, MaskMode::Plain).ok().filter(|()| migrating.is_exact)?;
        Some(self.hop(&mut migrating, next, &mut MaskTrace::new(MaskMode::Plain)).map(|()| migrating.value))
    }

    /// `value` as it is stored in `version`.
    pub(crate) fn stamped(&self, mut value: Value, version: &Version) -> Value {
        self.stamp(&mut value, version, 0);
        value
    }

    pub(crate) fn route(&self, at: usize, next: usize) -> &Route {
        let migration = self.versions()[at.max(next)].migration.as_ref();
        let migration = migration.expect("every version but the first has a migration");
        if next > at { &migration.up } else { &migration.down }
    }

    /// The holes between the neighbouring versions at the positions `at` and `next`.
    pub(crate) fn holes(&self, at: usize, next: usize) -> &[Hole] {
        self.versions()[at.max(next)].migration.as_ref().map_or(&[], |migration| &migration.holes)
    }

    fn hop(&self, migrating: &mut Migrating, next: usize, trace: &mut MaskTrace) -> Result<(), Failure> {
        let (route, version) = (self.route(migrating.at, next), &self.versions()[next]);
        if let Some(hole) = self.holes(migrating.at, next).first() {
            return Err(hole.failure(version.number));
        }
        let number = Some(version.number);
        let mut masks = trace.masks_in(&migrating.value);
        let had_masks = !masks.is_empty();
        for step in &route.steps {
            let needs_mask = step
                .apply(&mut migrating.value, trace.mode)
                .map_err(|error| Failure::of(FailureKind::Step, number, Some(&step.name), *error))?;
            let before = std::mem::replace(&mut masks, trace.masks_in(&migrating.value));
            if needs_mask || before != masks {
                trace.note_step(step, needs_mask);
            }
        }
        if had_masks {
            trace.note_route(version);
        }
        trace.note_schema(version, Some(&self.versions()[migrating.at]), &migrating.value);
        // A key that no step takes along would be there in name only: its readers are gone.
        let must_be_exact = migrating.is_exact && next > migrating.at;
        migrating.at = next;
        let checked = match must_be_exact {
            true => self.check(migrating, |value| version.exact.check(value)).or_else(|refusal| {
                if trace.mode == MaskMode::Honoured && holds_mask(&migrating.value) {
                    self.admit(migrating, trace.mode)
                } else {
                    Err(refusal)
                }
            }),
            false => self.admit(migrating, trace.mode),
        };
        checked.map_err(|refusal| {
            let errors = refusal.into_errors();
            let step = route.steps.iter().rfind(|step| step.target().covers(&errors[0].path));
            Failure {
                kind: FailureKind::Result,
                version: number,
                is_call: false,
                step: step.map(|it| it.name.clone()),
                errors,
            }
        })
    }

    /// Checks a migrating value against its version, and learns whether all its keys are declared.
    fn admit(&self, migrating: &mut Migrating, masks: MaskMode) -> Result<(), Refusal> {
        let version = &self.versions()[migrating.at];
        if masks == MaskMode::Honoured && holds_mask(&migrating.value) {
            migrating.is_exact = false;
            return self.check(migrating, |value| version.check_masked(value));
        }
        let checked =
            |migrating: &mut Migrating, schema: &Schema| self.check(migrating, |it| schema.check(it));
        migrating.is_exact = checked(migrating, &version.exact).is_ok();
        if migrating.is_exact { Ok(()) } else { checked(migrating, &version.stored) }
    }

    fn check(
        &self,
        migrating: &mut Migrating,
        run: impl FnOnce(&Value) -> Result<Option<Value>, Refusal>,
    ) -> Result<(), Refusal> {
        let (version, value) = (&self.versions()[migrating.at], &mut migrating.value);
        let is_declared = version.declares_stamp;
        if is_declared {
            self.stamp(value, version, 0);
        }
        let outcome = run(value).map(|output| {
            if let Some(output) = output {
                *value = output;
            }
        });
        if is_declared {
            self.take_stamp(value);
        }
        outcome
    }

    /// Removes the version key, and gives its place among the keys.
    pub(super) fn take_stamp(&self, value: &mut Value) -> usize {
        let Some((key, members)) = self.version_key().zip(value.as_object_mut()) else { return 0 };
        let place = members.position(key);
        members.remove(key);
        place.unwrap_or(0)
    }

    fn stamp(&self, value: &mut Value, version: &Version, place: usize) {
        let Some(key) = self.version_key() else { return };
        let Some(members) = value.as_object_mut() else { return };
        let mut stamped = Object::with_capacity(members.len() + 1);
        let mut rest = std::mem::take(members).into_iter().filter(|(other, _)| other != key);
        stamped.extend(rest.by_ref().take(place));
        stamped.insert(Text::from(key), version.stamp.clone().into());
        stamped.extend(rest);
        *members = stamped;
    }
}
