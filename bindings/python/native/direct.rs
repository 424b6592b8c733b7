//! Handing valid JSON text straight to Pydantic, with no Python value between.
//!
//! The long way builds a value, reviews it for what Pydantic would change without an error, and writes it again.
//! `_direct.py` works out once at which places of a value the review could find anything. One scan of the text then
//! shows that those places hold nothing of the kind, and spells its numbers as the long way would. On any doubt the
//! caller goes the long way, which alone refuses.

use std::collections::HashMap;

use callpact::json::{Map, Scanner};
use callpact_host::rounding::is_rounded;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use pyo3::{PyTraverseError, PyVisit};

use crate::fault::misuse;
use crate::output::EXACT_FLOATS;

/// A number of up to this length, with no exponent, is within the range of a float and Python's limit on digits.
const SHORT_NUMBER: usize = 40;

/// `_direct.Place`. Its numbers are positions in the list of places.
#[derive(FromPyObject)]
struct Place {
    #[pyo3(from_py_with = members)]
    members: Map<usize>,
    others: usize,
    items: usize,
    may_be_time: bool,
    may_be_decimal: bool,
    is_decimal: bool,
    reviews_objects: bool,
}

fn members(dict: &Bound<'_, PyAny>) -> PyResult<Map<usize>> {
    Ok(dict.extract::<HashMap<String, usize>>()?.into_iter().collect())
}

#[pyclass(frozen, module = "callpact._native")]
pub(crate) struct Direct {
    /// Makes the instance of JSON text.
    validate: Py<PyAny>,
    /// The keyword arguments of `validate`, if it needs any.
    settings: Option<Py<PyDict>>,
    /// Gives the context of the model's validators, if it has any.
    context: Option<Py<PyAny>>,
    /// Takes what `validate` raised, and the value. It raises `ModelError`, or returns if the long way must tell.
    pub(crate) explain: Py<PyAny>,
    /// The first is that of the whole value.
    places: Vec<Place>,
}

#[pymethods]
impl Direct {
    #[new]
    fn new(
        validate: Py<PyAny>,
        settings: Option<Py<PyDict>>,
        context: Option<Py<PyAny>>,
        explain: Py<PyAny>,
        places: Vec<Place>,
    ) -> PyResult<Self> {
        let mut links = places.iter().flat_map(|it| it.members.values().chain([&it.others, &it.items]));
        if places.is_empty() || links.any(|&link| link >= places.len()) {
            return Err(misuse("a place is missing"));
        }
        drop(links);
        Ok(Self { validate, settings, context, explain, places })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.validate)?;
        visit.call(&self.settings)?;
        visit.call(&self.context)?;
        visit.call(&self.explain)
    }
}

impl Direct {
    /// What Pydantic makes of `json`, which satisfies the model's JSON Schema, unless that needs a review.
    #[inline]
    pub(crate) fn instance<'py>(
        &self,
        py: Python<'py>,
        json: &str,
        rounding_matters: bool,
    ) -> Option<PyResult<Bound<'py, PyAny>>> {
        let (places, scanner) = (&self.places[..], Scanner::new(json));
        let mut scan = Scan { places, json, scanner, rounding_matters, respelt: String::new(), copied: 0 };
        scan.value(&places[0])?;
        let text = if scan.copied == 0 {
            json
        } else {
            scan.respelt.push_str(&json[scan.copied..]);
            &scan.respelt
        };
        Some(self.validate(py, text))
    }

    fn validate<'py>(&self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
        let mut settings = self.settings.as_ref().map(|it| it.bind(py).clone());
        let context = self.context.as_ref().map(|get| get.bind(py).call0()).transpose()?;
        if let Some(context) = context.filter(|it| !it.is_none()) {
            let own = settings.map_or_else(|| Ok(PyDict::new(py)), |shared| shared.copy())?;
            own.set_item("context", context)?;
            settings = Some(own);
        }
        self.validate.bind(py).call((PyBytes::new(py, text.as_bytes()),), settings.as_ref())
    }
}

/// Its methods give `None` where the long way must be taken.
struct Scan<'a> {
    places: &'a [Place],
    json: &'a str,
    scanner: Scanner<'a>,
    rounding_matters: bool,
    /// The text up to the offset `copied`, with the numbers that had to be spelt differently.
    respelt: String,
    copied: usize,
}

impl Scan<'_> {
    #[inline(always)]
    fn value(&mut self, place: &Place) -> Option<()> {
        match self.scanner.peek()? {
            b'"' if place.may_be_time => (!may_be_numeral(&self.scanner.string().ok()?)).then_some(()),
            b'"' => self.scanner.skip(0).ok(),
            b'{' => self.object(place),
            b'[' => self.array(&self.places[place.items]),
            b'-' | b'0'..=b'9' => self.number(place),
            _ => self.scanner.literal().ok().map(drop),
        }
    }

    fn object(&mut self, place: &Place) -> Option<()> {
        if place.reviews_objects {
            return None;
        }
        let mut more = self.scanner.enter(b'}');
        while more {
            let key = self.scanner.key().ok()?;
            if place.may_be_time && may_be_numeral(&key) {
                // A converter may make a value of a key.
                return None;
            }
            self.value(&self.places[*place.members.get(&key).unwrap_or(&place.others)])?;
            more = self.scanner.more(b'}').ok()?;
        }
        Some(())
    }

    fn array(&mut self, items: &Place) -> Option<()> {
        let mut more = self.scanner.enter(b']');
        while more {
            self.value(items)?;
            more = self.scanner.more(b']').ok()?;
        }
        Some(())
    }

    #[inline(always)]
    fn number(&mut self, place: &Place) -> Option<()> {
        let text = self.scanner.number().ok()?;
        if text.len() <= SHORT_NUMBER && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(());
        }
        self.signed_or_fraction(text, place)
    }

    fn signed_or_fraction(&mut self, text: &str, place: &Place) -> Option<()> {
        if text.len() > SHORT_NUMBER || text == "-0" {
            return None;
        }
        if text.bytes().any(|byte| byte | 0x20 == b'e') {
            let nearest = text.parse::<f64>().ok()?;
            let is_fraction = nearest.abs() < EXACT_FLOATS && nearest.fract() != 0.0;
            return (is_fraction && !place.may_be_decimal && !is_rounded(text)).then_some(());
        }
        let Some(point) = text.bytes().position(|byte| byte == b'.') else { return Some(()) };
        if (self.rounding_matters || place.may_be_decimal) && is_rounded(text) {
            return None;
        }
        if place.may_be_decimal {
            // Pydantic would read it through a float, and lose its zeros.
            return place.is_decimal.then(|| self.respell(text, &["\"", text, "\""]));
        }
        if text[point + 1..].bytes().all(|digit| digit == b'0') {
            // A whole number is an `int` however it is written.
            let whole = &text[..point];
            self.respell(text, &[if whole == "-0" { "0" } else { whole }]);
        }
        Some(())
    }

    /// Puts `pieces` in the place of `token`, which has just been read.
    fn respell(&mut self, token: &str, pieces: &[&str]) {
        let end = self.scanner.offset();
        if self.copied == 0 {
            self.respelt.reserve(self.json.len() + 16);
        }
        self.respelt.push_str(&self.json[self.copied..end - token.len()]);
        self.respelt.extend(pieces.iter().copied());
        self.copied = end;
    }
}

/// It is true for every string that Pydantic would read as seconds since 1970, and false for a date.
fn may_be_numeral(text: &str) -> bool {
    let has_dash_after_digit =
        text.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'-');
    !has_dash_after_digit && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
}
