//! Python values, built straight from JSON text.

use std::borrow::Cow;
use std::rc::Rc;

use callpact::json::{MAX_DEPTH, Scanner, Segment, SyntaxError};
use callpact::{Code, Error, Refusal, Schema, Value};
use callpact_host::rounding::{check_as_doubles, is_rounded};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};

use crate::fault::misuse;
use crate::interned::{SchemaStrings, Strings};

/// From this size on, text may hold enough containers to set off the cycle collector.
const MANY_BYTES: usize = 4096;
/// The sizes of dict that are worth copying: a new one has room for fewer, and a wrong guess must stay cheap.
const WIDE_KEYS: std::ops::Range<usize> = 6..64;
/// Below this, a float tells every two whole numbers apart.
pub(crate) const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;

/// Why no value was built.
pub(crate) enum Unbuilt {
    /// A number that Python cannot hold, with what it must be and its path, innermost first.
    Number(&'static str, Vec<Segment>),
    Raised(PyErr),
}

type Lent<'a, 'py> = Cow<'a, Bound<'py, PyAny>>;
type Built<'py> = Result<Bound<'py, PyAny>, Box<Unbuilt>>;

impl From<PyErr> for Box<Unbuilt> {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self::new(Unbuilt::Raised(error))
    }
}

impl From<SyntaxError> for Box<Unbuilt> {
    #[cold]
    fn from(error: SyntaxError) -> Self {
        misuse(error).into()
    }
}

impl Unbuilt {
    #[cold]
    fn inside(mut self: Box<Self>, segment: impl Into<Segment>) -> Box<Self> {
        if let Self::Number(_, path) = &mut *self {
            path.push(segment.into());
        }
        self
    }

    /// The fault in the value, or else the exception.
    pub(crate) fn into_error(self) -> PyResult<Error> {
        match self {
            Self::Number(expected, path) => {
                Ok(Error::new(Code::Limit, path.into_iter().rev().collect(), expected, ""))
            }
            Self::Raised(error) => Err(error),
        }
    }
}

/// The value of `json`, which is strict JSON within the nesting limit. No integer is rounded.
#[inline]
pub(crate) fn from_text<'py>(py: Python<'py>, json: &str, known: Option<&SchemaStrings>) -> Built<'py> {
    build(py, json, known, Purpose::Value).map(|(value, _)| value)
}

/// [`from_text`] for an output of `schema`, which it must still satisfy once its fractions are floats.
#[inline]
pub(crate) fn from_output<'py>(
    py: Python<'py>,
    json: &str,
    known: &SchemaStrings,
    schema: Option<&Schema>,
) -> PyResult<Result<Bound<'py, PyAny>, Refusal>> {
    let purpose = if schema.is_some() { Purpose::WatchRounding } else { Purpose::Value };
    Ok(match (build(py, json, Some(known), purpose), schema) {
        (Err(why), _) => Err(why.into_error()?.into()),
        (Ok((value, true)), Some(schema)) => {
            check_as_doubles(schema, &Value::read(json, MAX_DEPTH).map_err(misuse)?).map(|()| value)
        }
        (Ok((value, _)), _) => Ok(value),
    })
}

/// A value for a function of the program.
pub(crate) fn exact<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    from_text(py, &value.to_string(), None).or_else(|why| Err(misuse(why.into_error()?)))
}

/// A report or a schema, which cannot be refused: a number that Python cannot hold stays text.
pub(crate) fn report<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    build(py, &value.to_string(), None, Purpose::Report)
        .map(|(value, _)| value)
        .or_else(|why| Err(misuse(why.into_error()?)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Value,
    /// A value of which the caller must know whether a fraction was rounded.
    WatchRounding,
    Report,
}

/// The value, and whether a fraction in it was rounded.
fn build<'py>(
    py: Python<'py>,
    json: &str,
    known: Option<&SchemaStrings>,
    purpose: Purpose,
) -> Result<(Bound<'py, PyAny>, bool), Box<Unbuilt>> {
    let _pause = CollectorPause::for_text(py, json);
    let (scanner, strings) = (Scanner::new(json), Strings::new(py, known, json.len()));
    let is_report = purpose == Purpose::Report;
    let is_long = json.len() >= MANY_BYTES;
    let mut builder = Builder {
        py,
        scanner,
        strings,
        is_report,
        is_long,
        has_rounded: (purpose == Purpose::WatchRounding).then_some(false),
        items: Vec::new(),
        last_wide: None,
    };
    Ok((builder.value()?, builder.has_rounded == Some(true)))
}

/// A dict that had to grow, and its keys. The stable ABI can make a dict at its size only as a copy.
struct Wide<'py> {
    dict: Bound<'py, PyDict>,
    keys: Vec<Bound<'py, PyAny>>,
}

struct Builder<'a, 'py> {
    py: Python<'py>,
    scanner: Scanner<'a>,
    strings: Strings<'a, 'py>,
    is_report: bool,
    is_long: bool,
    /// Whether a fraction has been rounded, where that is asked.
    has_rounded: Option<bool>,
    /// The items of all open lists, so that each list is allocated once, at its size.
    items: Vec<Bound<'py, PyAny>>,
    last_wide: Option<Rc<Wide<'py>>>,
}

impl<'a, 'py: 'a> Builder<'a, 'py> {
    #[inline(always)]
    fn value(&mut self) -> Built<'py> {
        match self.scanner.peek() {
            Some(b'"') => self.string().map(Cow::into_owned),
            Some(b'{') => self.dict(),
            Some(b'[') => self.list(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Ok(match self.scanner.literal()? {
                Some(flag) => PyBool::new(self.py, flag).to_owned().into_any(),
                None => self.py.None().into_bound(self.py),
            }),
        }
    }

    fn dict(&mut self) -> Built<'py> {
        if !self.scanner.enter(b'}') {
            return Ok(PyDict::new(self.py).into_any());
        }
        let mut key = self.key()?;
        let dict = match self.last_wide.as_ref().filter(|wide| wide.keys[0].is(&*key)).cloned() {
            None => PyDict::new(self.py),
            Some(wide) => {
                let (dict, mut unset, mut more) = (wide.dict.copy()?, &wide.keys[..], true);
                while more && unset.first().is_some_and(|next| next.is(&*key)) {
                    unset = &unset[1..];
                    more = self.member(&dict, &mut key)?;
                }
                for stale in unset {
                    dict.del_item(stale)?;
                }
                if !more && unset.is_empty() {
                    return Ok(dict.into_any());
                }
                // The guess was wrong, and must not cost every later dict a copy.
                self.last_wide = None;
                if !more {
                    return Ok(dict.into_any());
                }
                dict
            }
        };
        while self.member(&dict, &mut key)? {}
        if self.is_long && WIDE_KEYS.contains(&dict.len()) {
            self.last_wide = Some(Rc::new(Wide { keys: dict.keys().iter().collect(), dict: dict.clone() }));
        }
        Ok(dict.into_any())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Lent<'a, 'py>, Box<Unbuilt>> {
        let text = self.scanner.string()?;
        Ok(self.strings.make(&text))
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Lent<'a, 'py>, Box<Unbuilt>> {
        let key = self.scanner.key()?;
        Ok(self.strings.make(&key))
    }

    /// Reads the member of `key` into `dict`. If another follows, it reads that one's key and gives true.
    #[inline(always)]
    fn member(&mut self, dict: &Bound<'py, PyDict>, key: &mut Lent<'a, 'py>) -> Result<bool, Box<Unbuilt>> {
        let value =
            if self.scanner.peek() == Some(b'"') { self.string() } else { self.value().map(Cow::Owned) };
        dict.set_item(&**key, &*value.map_err(|why| why.inside(key.to_string().as_str()))?)?;
        let more = self.scanner.more(b'}')?;
        if more {
            *key = self.key()?;
        }
        Ok(more)
    }

    fn list(&mut self) -> Built<'py> {
        let mut more = self.scanner.enter(b']');
        if !more {
            return Ok(PyList::empty(self.py).into_any());
        }
        let start = self.items.len();
        self.items.reserve(32);
        while more {
            let item = self.value().map_err(|why| why.inside(self.items.len() - start))?;
            self.items.push(item);
            more = self.scanner.more(b']')?;
        }
        Ok(PyList::new(self.py, self.items.drain(start..))?.into_any())
    }

    /// A whole number is an `int` however it is written, because JSON Schema takes `3.0` as an integer.
    fn number(&mut self) -> Built<'py> {
        let text = self.scanner.number()?;
        match short_decimal(text) {
            Some((digits, 1)) => return Ok(PyInt::new(self.py, digits).into_any()),
            // Both are exact as floats, so that their quotient is rounded once, and rightly.
            Some((digits, scale)) if !text.ends_with('0') => {
                return Ok(PyFloat::new(self.py, digits as f64 / scale as f64).into_any());
            }
            _ => {}
        }
        if let Ok(integer) = text.parse::<i64>() {
            return Ok(PyInt::new(self.py, integer).into_any());
        }
        let nearest = text.parse().unwrap_or(f64::NAN);
        if self.has_rounded == Some(false) {
            self.has_rounded = Some(is_rounded(text));
        }
        if nearest.abs() < EXACT_FLOATS && nearest != nearest as i64 as f64 {
            return Ok(PyFloat::new(self.py, nearest).into_any());
        }
        match rare_number(self.py, text, nearest) {
            Err(why) if self.is_report && matches!(*why, Unbuilt::Number(..)) => {
                Ok(self.strings.make(text).into_owned())
            }
            built => built,
        }
    }
}

/// The digits of a short number with no exponent, and the power of ten that they are over.
#[inline(always)]
fn short_decimal(text: &str) -> Option<(i64, i64)> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    if unsigned.len() > f64::DIGITS as usize {
        return None;
    }
    let (mut digits, mut scale) = (0, 0);
    for byte in unsigned.bytes() {
        match byte {
            b'0'..=b'9' => (digits, scale) = (digits * 10 + i64::from(byte - b'0'), scale * 10),
            b'.' => scale = 1,
            _ => return None,
        }
    }
    Some((sign * digits, scale.max(1)))
}

/// A number that is past 64 bits, or whose `nearest` float is whole or infinite.
#[cold]
fn rare_number<'py>(py: Python<'py>, text: &str, nearest: f64) -> Built<'py> {
    let number: callpact::json::Number = text.parse()?;
    if let Some(expected) = callpact_host::python::number_fault(&number, max_int_digits(py)?) {
        return Err(Box::new(Unbuilt::Number(expected, Vec::new())));
    }
    let int = py.get_type::<PyInt>();
    if !text.contains(['.', 'e', 'E']) {
        Ok(int.call1((text,))?)
    } else if let Some(integer) = number.to_integer::<i64>() {
        Ok(PyInt::new(py, integer).into_any())
    } else if number.is_integer() {
        Ok(int.call1((py.import("decimal")?.call_method1("Decimal", (text,))?,))?)
    } else {
        Ok(PyFloat::new(py, nearest).into_any())
    }
}

/// How many digits Python will read as an integer. The program may change that at any time.
pub(crate) fn max_int_digits(py: Python<'_>) -> PyResult<usize> {
    static ASK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    ASK.import(py, "sys", "get_int_max_str_digits")?.call0()?.extract()
}

/// Keeps the cycle collector from walking, again and again, a value that can hold no cycle.
pub(crate) struct CollectorPause<'py> {
    _attached: Python<'py>,
    was_enabled: bool,
}

#[allow(unsafe_code)]
impl<'py> CollectorPause<'py> {
    /// A pause, if `json` is long enough to need one.
    #[inline]
    pub(crate) fn for_text(py: Python<'py>, json: &str) -> Option<Self> {
        (json.len() >= MANY_BYTES).then(|| Self::new(py))
    }

    #[inline]
    pub(crate) fn new(py: Python<'py>) -> Self {
        // SAFETY: `py` shows that this thread is attached to the interpreter.
        Self { _attached: py, was_enabled: unsafe { pyo3::ffi::PyGC_Disable() } != 0 }
    }
}

#[allow(unsafe_code)]
impl Drop for CollectorPause<'_> {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: the token that it holds shows that this thread is still attached.
            unsafe { pyo3::ffi::PyGC_Enable() };
        }
    }
}
