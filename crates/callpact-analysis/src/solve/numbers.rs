//! Finding a number within bounds, with exact arithmetic.
//!
//! All numbers of the case are scaled to integers. The candidates are the multiples of the least common
//! multiple of the divisors, nearest to zero first, or with no divisor those of ever finer powers of ten.

use callpact::Value;
use callpact::json::Number;
use callpact::schema::{Bound, NumberRules, Types};
use num_bigint::BigInt;
use num_integer::Integer;

use super::case::Case;
use super::sets::Term;
use super::{Miss, Solver};

/// The most digits before or after the point that arithmetic is done on.
const DIGITS: i64 = 1000;
const TOO_LONG: Miss = Miss::Unsure("it depends on a number with more than 1000 digits");

/// The number as signed digits with no zero at either end, and the power of ten that scales them.
pub(crate) fn digits_and_exponent(number: &Number) -> (String, i64) {
    let (mantissa, exponent) = number.as_str().split_once(['e', 'E']).unwrap_or((number.as_str(), "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let digits = all.trim_end_matches('0');
    let exponent = exponent.parse().unwrap_or(0) + (all.len() - digits.len()) as i64 - fraction.len() as i64;
    match digits.trim_start_matches('0') {
        "" => ("0".into(), 0),
        digits => (format!("{sign}{digits}"), exponent),
    }
}

/// `number + by`, unless that takes too many digits.
pub(crate) fn shifted(number: &Number, by: i64) -> Option<Number> {
    let scale = Scale::for_all([number]).ok()?;
    scale.number(&(scale.units(number) + scale.power(0) * by))
}

/// Numbers as whole counts of `10^-places`.
#[derive(Clone, Copy)]
struct Scale {
    places: i64,
}

impl Scale {
    /// A scale that is one place finer than all of `numbers`.
    fn for_all<'n>(numbers: impl IntoIterator<Item = &'n Number>) -> Result<Self, Miss> {
        let mut places = 0;
        for (digits, exponent) in numbers.into_iter().map(digits_and_exponent) {
            if exponent < -DIGITS || digits.len() as i64 + exponent > DIGITS {
                return Err(TOO_LONG);
            }
            places = places.max(-exponent);
        }
        Ok(Self { places: places + 1 })
    }

    fn power(self, exponent: i64) -> BigInt {
        BigInt::from(10).pow((exponent + self.places) as u32)
    }

    fn units(self, number: &Number) -> BigInt {
        let (digits, exponent) = digits_and_exponent(number);
        digits.parse::<BigInt>().unwrap_or_default() * self.power(exponent)
    }

    fn number(self, units: &BigInt) -> Option<Number> {
        let digits = format!("{:0>width$}", units.magnitude().to_string(), width = self.places as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - self.places as usize);
        let sign = if *units < BigInt::ZERO { "-" } else { "" };
        format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').parse().ok()
    }
}

impl Solver {
    pub(super) fn number(&mut self, case: &Case) -> Result<Value, Miss> {
        let (mut rules, mut not_multiple_of, mut excluded) = (NumberRules::default(), Vec::new(), Vec::new());
        let is_integer = case.kind == Types::INTEGER;
        if is_integer {
            rules.multiple_of.push(1.into())
        } else {
            not_multiple_of.push(1.into())
        }
        for &rule in &case.rules {
            match (self.sets.term(rule), rule.is_complement()) {
                (Term::Above { limit, exclusive }, false) => {
                    rules.raise_min(Bound { limit: limit.clone(), exclusive: *exclusive });
                }
                (Term::Above { limit, exclusive }, true) => {
                    rules.lower_max(Bound { limit: limit.clone(), exclusive: !exclusive });
                }
                (Term::MultipleOf(divisor), false) => rules.multiple_of.push(divisor.clone()),
                (Term::MultipleOf(divisor), true) => not_multiple_of.push(divisor.clone()),
                (Term::Among(values), _) => {
                    excluded.extend(values.iter().filter_map(Value::as_number).cloned())
                }
                _ => {}
            }
        }
        self.charge(16 + excluded.len())?;
        let of_kind = |number: &Number| (number.is_integer() == is_integer).then(|| number.clone().into());
        if let (Some(min), Some(max)) = (&rules.min, &rules.max)
            && min.limit >= max.limit
        {
            return self.first_in(&case.rules, of_kind(&min.limit)).ok_or(Miss::Empty);
        }
        let plain = Number::from_f64(if is_integer { 1.0 } else { 0.5 });
        if let Some(value) = self.first_in(&case.rules, plain.map(Value::from)) {
            return Ok(value);
        }

        let limits = rules.min.iter().chain(&rules.max).map(|bound| &bound.limit);
        let scale =
            Scale::for_all(limits.chain(&rules.multiple_of).chain(&not_multiple_of).chain(&excluded))?;
        let low = rules.min.as_ref().map(|it| scale.units(&it.limit) + u8::from(it.exclusive));
        let high = rules.max.as_ref().map(|it| scale.units(&it.limit) - u8::from(it.exclusive));
        // With no divisor, the last step is finer than every number named, and so finds one in any gap.
        let steps = match rules.multiple_of.iter().map(|it| scale.units(it)).reduce(|a, b| a.lcm(&b)) {
            Some(step) => vec![step],
            None => (1..=scale.places).map(|places| scale.power(-places)).collect(),
        };
        let avoided: Vec<_> = not_multiple_of.iter().map(|divisor| scale.units(divisor)).collect();
        for step in steps.iter().filter(|step| !avoided.iter().any(|divisor| step.is_multiple_of(divisor))) {
            let range =
                (low.as_ref().map(|it| it.div_ceil(step)), high.as_ref().map(|it| it.div_floor(step)));
            for count in nearest_zero_first(range) {
                self.charge(16 + scale.places as usize)?;
                let number = scale.number(&(count * step)).ok_or(TOO_LONG)?;
                if let Some(value) = self.first_in(&case.rules, of_kind(&number)) {
                    return Ok(value);
                }
            }
        }
        Err(Miss::Empty)
    }
}

/// Every integer of an inclusive range.
fn nearest_zero_first((low, high): (Option<BigInt>, Option<BigInt>)) -> impl Iterator<Item = BigInt> {
    let mut up = low.clone().unwrap_or_default().max(BigInt::ZERO);
    let mut down = high.clone().map_or(BigInt::from(-1), |high| high.min((-1).into()));
    std::iter::from_fn(move || {
        let can_rise = high.as_ref().is_none_or(|high| up <= *high);
        let can_fall = low.as_ref().is_none_or(|low| down >= *low);
        if can_rise && (!can_fall || up.magnitude() <= down.magnitude()) {
            up += 1;
            Some(&up - 1)
        } else if can_fall {
            down -= 1;
            Some(&down + 1)
        } else {
            None
        }
    })
}
