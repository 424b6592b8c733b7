//! Which exact numbers Python can hold.

use callpact::json::Number;
use callpact::{Code, Error, Refusal, Value};

use crate::rounding::find_number;

/// What `number` must be, if Python cannot hold it. `max_digits` is `sys.get_int_max_str_digits()`, in
/// which 0 means no limit.
pub fn number_fault(number: &Number, max_digits: usize) -> Option<&'static str> {
    let text = number.as_str();
    if !text.contains(['.', 'e', 'E']) {
        let is_too_long = max_digits > 0 && text.trim_start_matches('-').len() > max_digits;
        return is_too_long.then_some("an integer within Python's limit on digits");
    }
    // A few bytes of exponent must not become megabytes of digits.
    let nearest = number.to_f64();
    let is_out_of_range = !nearest.is_finite() || nearest == 0.0 && *number != Number::from(0);
    is_out_of_range.then_some("a number within the range of a Python float")
}

/// Refuses a value that has a number which Python cannot hold.
pub fn check_numbers(value: &Value, max_digits: usize) -> Result<(), Refusal> {
    match find_number(value, &|number| number_fault(number, max_digits)) {
        Some((path, expected)) => Err(Error::new(Code::Limit, path, expected, "").into()),
        None => Ok(()),
    }
}
