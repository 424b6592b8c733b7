//! Reading Python's text and values.

use std::borrow::Cow;
use std::collections::HashMap;

use callpact::json::{MAX_DEPTH, Map, Number, Text, utf8};
use callpact::{Code, Error, Limits, Outcome, Path, Refusal, Value};
use callpact_host::rounding::{Doubles, quoted_numbers};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMemoryView, PyString, PyTuple,
};

use crate::fault::{mistake, misuse};

/// How many values may be copied out of containers that have been read before. A few lists that
/// hold each other twice stand for a tree that no memory would hold.
pub(crate) const REPEATED_VALUES: usize = 2_000_000;

/// The UTF-8 of a `str`, or the content of anything like `bytes`.
#[inline]
pub(crate) fn text<'a>(source: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(bytes) = source.cast_exact::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    }
    if let Ok(Ok(text)) = source.cast::<PyString>().map(|it| it.to_str()) {
        return Ok(text.as_bytes().into());
    }
    copied_text(source).map(Cow::Owned)
}

#[cold]
fn copied_text(source: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let bytes = if source.is_instance_of::<PyString>() {
        // A lone surrogate goes on as bytes that are not UTF-8, for the core to refuse.
        source.call_method1("encode", ("utf-8", "surrogatepass"))?
    } else if source.is_instance_of::<PyBytes>()
        || source.is_instance_of::<PyByteArray>()
        || source.is_instance_of::<PyMemoryView>()
    {
        source.py().get_type::<PyBytes>().call1((source,))?
    } else {
        let message = format!("expected str or bytes, not {}; `parse_value` takes a value", kind(source));
        return Err(PyTypeError::new_err(message));
    };
    Ok(bytes.cast::<PyBytes>()?.as_bytes().to_vec())
}

fn kind(value: &Bound<'_, PyAny>) -> String {
    value.get_type().name().map_or_else(|_| "an object".into(), |name| name.to_string())
}

/// A copy of `source`, or the first place where it is not JSON data within `limits`.
pub(crate) fn value(source: &Bound<'_, PyAny>, limits: Limits) -> Result<Value, Box<Error>> {
    ObjectReader::new(limits, None).read(source, false)
}

/// [`value`] for an argument that the program is expected to get right.
pub(crate) fn argument(source: &Bound<'_, PyAny>) -> PyResult<Value> {
    value(source, widest()).map_err(|error| misuse(format!("an argument is not JSON data: {error}")))
}

/// [`value`] for a schema. What is not JSON is replaced by what `embed` gives.
pub(crate) fn document<'py>(source: &Bound<'py, PyAny>, embed: Option<Embed<'_, 'py>>) -> PyResult<Value> {
    ObjectReader::new(widest(), embed).read(source, false).map_err(|error| mistake(&error, &error.path))
}

/// Refuses a string that was made of a float in `source`, whose digits are Python's and not the model's.
pub(crate) fn as_written<'a>(source: &Bound<'_, PyAny>, outcome: Outcome<'a>) -> Outcome<'a> {
    let accepted = outcome?;
    if quoted_numbers(&accepted).next().is_none() {
        return Ok(accepted);
    }
    let limits = Limits { input_bytes: usize::MAX, ..widest() };
    let mut reader = ObjectReader { floats: Some(Doubles::default()), ..ObjectReader::new(limits, None) };
    reader.read(source, false).map_err(|error| *error)?;
    reader.floats.unwrap_or_default().check_quoted(quoted_numbers(&accepted))?;
    Ok(accepted)
}

/// [`as_written`] for input that Python has decoded, and has written again as `texts`.
pub(crate) fn as_decoded<'a>(texts: &[impl AsRef<[u8]>], outcome: Outcome<'a>) -> Outcome<'a> {
    let (accepted, mut floats) = (outcome?, Doubles::default());
    if quoted_numbers(&accepted).next().is_some() {
        for value in texts.iter().filter_map(|text| Value::read(utf8(text.as_ref()).ok()?, MAX_DEPTH).ok()) {
            floats.insert_fractions_of(&value);
        }
    }
    floats.check_quoted(quoted_numbers(&accepted)).map_err(Refusal::for_call)?;
    Ok(accepted)
}

pub(crate) fn widest() -> Limits {
    Limits { depth: MAX_DEPTH, ..Limits::default() }
}

type Embed<'a, 'py> = &'a mut dyn FnMut(&Bound<'py, PyAny>) -> Option<Value>;

struct ObjectReader<'a, 'py> {
    limits: Limits,
    embed: Option<Embed<'a, 'py>>,
    path: Path,
    /// The containers met so far, by address, and whether each is still being read.
    containers: HashMap<usize, bool>,
    /// At most the size of what has been read, as JSON.
    bytes: usize,
    repeated: usize,
    /// The floats met so far, if they are wanted.
    floats: Option<Doubles>,
}

impl<'a, 'py> ObjectReader<'a, 'py> {
    fn new(limits: Limits, embed: Option<Embed<'a, 'py>>) -> Self {
        Self {
            limits,
            embed,
            path: Path::root(),
            containers: HashMap::new(),
            bytes: 0,
            repeated: 0,
            floats: None,
        }
    }

    fn fault(&self, code: Code, expected: &str, actual: &str) -> Box<Error> {
        Error::new(code, self.path.clone(), expected, actual).into()
    }

    fn limit(expected: String, actual: &str) -> Box<Error> {
        Error::new(Code::Limit, Path::root(), expected, actual).into()
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Box<Error>> {
        self.bytes += bytes;
        self.limits.admit(self.bytes).map_err(|refusal| refusal.into_errors().remove(0).into())
    }

    fn read(&mut self, source: &Bound<'py, PyAny>, is_repeat: bool) -> Result<Value, Box<Error>> {
        self.charge(1)?;
        self.repeated += usize::from(is_repeat);
        if self.repeated > REPEATED_VALUES {
            let expected = format!("a value whose shared parts repeat at most {REPEATED_VALUES} values");
            return Err(Self::limit(expected, ""));
        }
        if let Ok(string) = source.cast::<PyString>() {
            self.string(string).map(Value::String)
        } else if let Ok(flag) = source.cast::<PyBool>() {
            Ok(flag.is_true().into())
        } else if source.is_none() {
            Ok(Value::Null)
        } else if source.is_instance_of::<PyInt>() {
            source.extract::<i64>().map(Value::from).or_else(|_| self.long_integer(source))
        } else if let Ok(float) = source.cast::<PyFloat>() {
            let infinite = || self.fault(Code::Domain, "a finite number", &float.value().to_string());
            let number = Number::from_f64(float.value()).ok_or_else(infinite)?;
            if let Some(floats) = &mut self.floats {
                floats.insert(float.value());
            }
            Ok(Value::Number(number))
        } else if let Ok(dict) = source.cast::<PyDict>() {
            self.container(source, is_repeat, |reader, is_repeat| reader.members(dict, is_repeat))
        } else if let Ok(list) = source.cast::<PyList>() {
            self.container(source, is_repeat, |reader, is_repeat| reader.items(list.iter(), is_repeat))
        } else if let Ok(tuple) = source.cast::<PyTuple>() {
            self.container(source, is_repeat, |reader, is_repeat| reader.items(tuple.iter(), is_repeat))
        } else {
            let embedded = self.embed.as_mut().and_then(|embed| embed(source));
            embedded
                .ok_or_else(|| self.fault(Code::Domain, "JSON data", &format!("of type {}", kind(source))))
        }
    }

    fn string(&mut self, string: &Bound<'py, PyString>) -> Result<Text, Box<Error>> {
        let text =
            string.to_str().map_err(|_| self.fault(Code::Encoding, "Unicode text", "a lone surrogate"))?;
        self.charge(text.len()).map(|()| text.into())
    }

    fn long_integer(&mut self, integer: &Bound<'py, PyAny>) -> Result<Value, Box<Error>> {
        // A subclass may print itself as anything.
        let digits = integer.py().get_type::<PyInt>().call_method1("__repr__", (integer,));
        let number = digits.ok().and_then(|digits| digits.to_string().parse::<Number>().ok());
        let number = number
            .ok_or_else(|| self.fault(Code::Limit, "an integer within Python's limit on digits", ""))?;
        self.charge(number.as_str().len()).map(|()| Value::Number(number))
    }

    fn container(
        &mut self,
        source: &Bound<'py, PyAny>,
        is_repeat: bool,
        read: impl FnOnce(&mut Self, bool) -> Result<Value, Box<Error>>,
    ) -> Result<Value, Box<Error>> {
        let (address, depth) = (source.as_ptr().addr(), self.limits.depth.min(MAX_DEPTH));
        let known = self.containers.insert(address, true);
        if known == Some(true) {
            return Err(self.fault(Code::Limit, "a value that does not hold itself", "cyclic"));
        }
        if self.path.len() >= depth {
            return Err(Self::limit(format!("nested at most {depth} deep"), "deeper"));
        }
        let value = read(self, is_repeat || known.is_some())?;
        self.containers.insert(address, false);
        Ok(value)
    }

    fn items(
        &mut self,
        items: impl Iterator<Item = Bound<'py, PyAny>>,
        is_repeat: bool,
    ) -> Result<Value, Box<Error>> {
        let mut values = Vec::with_capacity(items.size_hint().0);
        for (index, item) in items.enumerate() {
            self.path.push(index);
            values.push(self.read(&item, is_repeat)?);
            self.path.pop();
        }
        Ok(Value::Array(values))
    }

    fn members(&mut self, dict: &Bound<'py, PyDict>, is_repeat: bool) -> Result<Value, Box<Error>> {
        let mut members = Map::with_capacity(dict.len());
        for (key, member) in dict {
            let not_text = |_| self.fault(Code::Key, "a dict whose keys are str", &kind(&key));
            let name = key.cast::<PyString>().map_err(not_text)?;
            let name = self.string(name)?;
            self.path.push(name.as_str());
            members.insert(name, self.read(&member, is_repeat)?);
            self.path.pop();
        }
        Ok(Value::Object(members))
    }
}
