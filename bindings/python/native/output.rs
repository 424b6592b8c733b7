//! Python values, built straight from JSON text.

use callpact::json::{Scanner, Segment, SyntaxError};
use callpact::{Code, Error, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::fault::misuse;
use crate::words::Words;

/// From this size on, text may hold enough containers to set off the cycle collector.
const MANY_BYTES: usize = 4096;
/// Below this, a float tells every two whole numbers apart.
const EXACT_FLOATS: f64 = 9_007_199_254_740_992.0;

/// Why no value was built.
pub(crate) enum Unbuilt {
    /// A number that Python cannot hold, with what it must be and its path, innermost first.
    Number(&'static str, Vec<Segment>),
    Raised(PyErr),
}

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
pub(crate) fn from_text<'py>(py: Python<'py>, json: &str, words: Option<&Words>) -> Built<'py> {
    Builder { py, scanner: Scanner::new(json), words, is_report: false, items: Vec::new() }.whole(json.len())
}

/// A value for a function of the program.
pub(crate) fn exact<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    from_text(py, &value.to_string(), None).or_else(|why| Err(misuse(why.into_error()?)))
}

/// A report or a schema, which cannot be refused: a number that Python cannot hold stays text.
pub(crate) fn report<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    let json = value.to_string();
    let builder =
        Builder { py, scanner: Scanner::new(&json), words: None, is_report: true, items: Vec::new() };
    builder.whole(json.len()).or_else(|why| Err(misuse(why.into_error()?)))
}

struct Builder<'a, 'py> {
    py: Python<'py>,
    scanner: Scanner<'a>,
    words: Option<&'a Words>,
    is_report: bool,
    /// The items of all open lists, so that each list is allocated once, at its size.
    items: Vec<Bound<'py, PyAny>>,
}

impl<'py> Builder<'_, 'py> {
    #[inline]
    fn whole(mut self, bytes: usize) -> Built<'py> {
        let _pause = (bytes >= MANY_BYTES).then(|| CollectorPause::new(self.py));
        self.value()
    }

    #[inline(always)]
    fn value(&mut self) -> Built<'py> {
        match self.scanner.peek() {
            Some(b'"') => {
                let text = self.scanner.string()?;
                Ok(self.string(&text))
            }
            Some(b'{') => self.dict(),
            Some(b'[') => self.list(),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Ok(match self.scanner.literal()? {
                Some(flag) => PyBool::new(self.py, flag).to_owned().into_any(),
                None => self.py.None().into_bound(self.py),
            }),
        }
    }

    #[inline(always)]
    fn string(&self, text: &str) -> Bound<'py, PyAny> {
        match self.words.and_then(|words| words.get(text)) {
            Some(word) => word.bind(self.py).clone().into_any(),
            None => PyString::new(self.py, text).into_any(),
        }
    }

    fn dict(&mut self) -> Built<'py> {
        let dict = PyDict::new(self.py);
        let mut more = self.scanner.enter(b'}');
        while more {
            let key = self.scanner.key()?;
            let member = self.value().map_err(|why| why.inside(&*key))?;
            match self.words.and_then(|words| words.get(&key)) {
                Some(word) => dict.set_item(word, member)?,
                None => dict.set_item(&*key, member)?,
            }
            more = self.scanner.more(b'}')?;
        }
        Ok(dict.into_any())
    }

    fn list(&mut self) -> Built<'py> {
        let start = self.items.len();
        let mut more = self.scanner.enter(b']');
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
        if let Ok(integer) = text.parse::<i64>() {
            return Ok(PyInt::new(self.py, integer).into_any());
        }
        let nearest = text.parse().unwrap_or(f64::NAN);
        if nearest.abs() < EXACT_FLOATS && nearest != nearest as i64 as f64 {
            return Ok(PyFloat::new(self.py, nearest).into_any());
        }
        match rare_number(self.py, text, nearest) {
            Err(why) if self.is_report && matches!(*why, Unbuilt::Number(..)) => Ok(self.string(text)),
            built => built,
        }
    }
}

/// A number that is past 64 bits, or whose `nearest` float is whole or infinite.
#[cold]
fn rare_number<'py>(py: Python<'py>, text: &str, nearest: f64) -> Built<'py> {
    let unheld = |expected| Box::new(Unbuilt::Number(expected, Vec::new()));
    let int = py.get_type::<PyInt>();
    if !text.contains(['.', 'e', 'E']) {
        return int.call1((text,)).map_err(|error| match error.is_instance_of::<PyValueError>(py) {
            true => unheld("an integer within Python's limit on digits"),
            false => error.into(),
        });
    }
    let number: callpact::json::Number = text.parse()?;
    if let Some(integer) = number.to_integer::<i64>() {
        Ok(PyInt::new(py, integer).into_any())
    } else if nearest == 0.0 || !nearest.is_finite() {
        // A few bytes of exponent must not become megabytes of digits.
        Err(unheld("a number within the range of a Python float"))
    } else if number.is_integer() {
        Ok(int.call1((py.import("decimal")?.call_method1("Decimal", (text,))?,))?)
    } else {
        Ok(PyFloat::new(py, nearest).into_any())
    }
}

/// Keeps the cycle collector from walking, again and again, a value that can hold no cycle.
struct CollectorPause<'py> {
    _attached: Python<'py>,
    was_enabled: bool,
}

#[allow(unsafe_code)]
impl<'py> CollectorPause<'py> {
    fn new(py: Python<'py>) -> Self {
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
