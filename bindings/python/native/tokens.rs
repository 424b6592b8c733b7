//! Reading plain Python data in place, as one flat list of tokens whose strings are borrowed.
//!
//! Only the exact built-in types are read here, and only well within the limits. For anything else the functions
//! give `None`, and the caller turns to [`input`](crate::input), which handles every case and words the errors.

use std::ptr::null_mut;

use callpact::Limits;
use callpact::check::{Top, Walk};
use callpact::json::MAX_DEPTH;
use pyo3::prelude::*;
use pyo3::{Borrowed, ffi};

use crate::input::REPEATED_VALUES;
use crate::output::{CollectorPause, EXACT_FLOATS};

/// One value. The tokens of an array's items follow it, and so do an object's keys and values, in turn.
#[derive(Clone, Copy)]
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Int(i64),
    /// It is smaller than [`EXACT_FLOATS`], and may be whole.
    Float(f64),
    Str(&'a str),
    /// `size` counts the tokens inside it, at any depth.
    Array {
        len: u32,
        size: u32,
    },
    Object {
        len: u32,
        size: u32,
    },
}

/// The value that these tokens start with, as the core reads it.
#[derive(Clone, Copy)]
pub(crate) struct FirstValue<'a>(pub(crate) &'a [Token<'a>]);

impl<'a> FirstValue<'a> {
    /// The tokens inside the value, and those after it.
    #[inline(always)]
    fn split(self) -> (&'a [Token<'a>], &'a [Token<'a>]) {
        match self.0 {
            [Token::Array { size, .. } | Token::Object { size, .. }, rest @ ..] => {
                rest.split_at(*size as usize)
            }
            [_, rest @ ..] | rest @ [] => (&[], rest),
        }
    }
}

impl<'a> Walk<'a> for FirstValue<'a> {
    #[inline(always)]
    fn top(self) -> Top<'a> {
        match self.0[0] {
            Token::Null => Top::Null,
            Token::Bool(flag) => Top::Bool(flag),
            Token::Int(integer) => Top::Integer(integer),
            Token::Float(float) => Top::Float(float),
            Token::Str(text) => Top::String(text),
            Token::Array { .. } => Top::Array,
            Token::Object { .. } => Top::Object,
        }
    }

    #[inline(always)]
    fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = self.split().0;
        std::iter::from_fn(move || {
            let item = (!rest.is_empty()).then_some(Self(rest))?;
            rest = item.split().1;
            Some(item)
        })
    }

    #[inline(always)]
    fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut rest = self.split().0;
        std::iter::from_fn(move || {
            let [Token::Str(key), value @ ..] = rest else { return None };
            rest = Self(value).split().1;
            Some((*key, Self(value)))
        })
    }
}

/// What `work` makes of the tokens of `source`, if that is plain data. `work` must run no Python code.
#[inline]
pub(crate) fn read<R>(
    source: &Bound<'_, PyAny>,
    limits: Limits,
    work: impl Send + FnOnce(&[Token<'_>]) -> R,
) -> Option<R> {
    let mut reader = Reader::<false>::new();
    reader.read(source, limits).then(|| work(&reader.tokens))
}

/// [`read`] for data that a copy would equal in every type, since it holds no tuple and no whole float.
#[inline]
pub(crate) fn read_unconverted<R>(
    source: &Bound<'_, PyAny>,
    limits: Limits,
    work: impl Send + FnOnce(&[Token<'_>]) -> R,
) -> Option<R> {
    let mut reader = Reader::<false> { may_convert: false, ..Reader::new() };
    reader.read(source, limits).then(|| work(&reader.tokens))
}

/// A copy of `source` if that is plain data, and `passes` its tokens. `passes` must run no Python code.
///
/// The copy is what [`output`](crate::output) would build from the value's JSON: a tuple becomes a list, and a whole
/// float an `int`. Only containers are copied, since all else is immutable.
#[inline]
pub(crate) fn copy_if<'py>(
    source: &Bound<'py, PyAny>,
    limits: Limits,
    _no_finalizers: &CollectorPause<'py>,
    passes: impl Send + FnOnce(&[Token<'_>]) -> bool,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let mut reader = Reader::<true>::new();
    if reader.read(source, limits) && passes(&reader.tokens) {
        reader.copy(source).map(Some)
    } else {
        Ok(None)
    }
}

/// Where a value stands in its container.
#[derive(Clone, Copy)]
struct Slot {
    /// The container: 0 for the whole value, and otherwise its position among the parts, plus 1.
    parent: usize,
    /// The key in a dict, or null in a list.
    key: *mut ffi::PyObject,
    index: ffi::Py_ssize_t,
}

/// Its pointers and strings stay valid because no Python code runs while it lives: the thread keeps the GIL, and the
/// types that it reads have no methods of the program's.
struct Reader<'a, const COPIES: bool> {
    tokens: Vec<Token<'a>>,
    string_bytes: usize,
    /// Whether it reads a tuple as a list, and a whole float as an integer.
    may_convert: bool,
    /// The inner values that a copy must not share, each after its container.
    parts: Vec<(*mut ffi::PyObject, Slot)>,
}

#[allow(unsafe_code)]
impl<'a, const COPIES: bool> Reader<'a, COPIES> {
    #[inline]
    fn new() -> Self {
        Self { tokens: Vec::with_capacity(40), string_bytes: 0, may_convert: true, parts: Vec::new() }
    }

    /// Whether all of `source` is plain data within the limits.
    #[inline]
    fn read(&mut self, source: &'a Bound<'_, PyAny>, limits: Limits) -> bool {
        // SAFETY: `source` is alive, and shows that this thread holds the GIL.
        let is_plain = unsafe { self.value(source.as_ptr(), None, limits.depth.min(MAX_DEPTH)).is_some() };
        is_plain && self.tokens.len() + self.string_bytes <= limits.input_bytes
    }

    /// # Safety
    ///
    /// `object` must be alive, and the thread must hold the GIL. So it is for each method below.
    #[inline(always)]
    unsafe fn value(&mut self, object: *mut ffi::PyObject, slot: Option<Slot>, depth: usize) -> Option<()> {
        // SAFETY: each call gets an object of the type that it asks for.
        unsafe {
            if ffi::PyUnicode_CheckExact(object) != 0 {
                self.string(object)?;
            } else if ffi::PyLong_CheckExact(object) != 0 {
                let mut overflow = 0;
                let integer = ffi::PyLong_AsLongLongAndOverflow(object, &mut overflow);
                (overflow == 0).then(|| self.push(|| Token::Int(integer)))?;
            } else if ffi::PyBool_Check(object) != 0 {
                self.push(|| Token::Bool(object == ffi::Py_True()));
            } else if ffi::PyFloat_CheckExact(object) != 0 {
                let float = ffi::PyFloat_AsDouble(object);
                if float == float as i64 as f64 {
                    self.may_convert.then(|| self.add_part(object, slot))?;
                }
                (float.abs() < EXACT_FLOATS).then(|| self.push(|| Token::Float(float)))?;
            } else if object == ffi::Py_None() {
                self.push(|| Token::Null);
            } else {
                let number = self.add_part(object, slot);
                self.container(object, number, depth.checked_sub(1)?)?;
            }
        }
        Some(())
    }

    /// The token is made only once there is room, so that it is written in place and not copied from the stack.
    #[inline(always)]
    fn push(&mut self, token: impl Fn() -> Token<'a>) {
        self.tokens.extend(std::iter::once_with(token));
    }

    /// Gives the number by which the part's own values name it as their parent.
    #[inline(always)]
    fn add_part(&mut self, object: *mut ffi::PyObject, slot: Option<Slot>) -> usize {
        if let Some(slot) = slot.filter(|_| COPIES) {
            if self.parts.is_empty() {
                self.parts = Vec::with_capacity(32);
            }
            self.parts.push((object, slot));
        }
        self.parts.len()
    }

    #[inline(always)]
    unsafe fn string(&mut self, string: *mut ffi::PyObject) -> Option<()> {
        let mut length = 0;
        // SAFETY: it is a `str`, which keeps its UTF-8 for as long as it lives.
        unsafe {
            let start = ffi::PyUnicode_AsUTF8AndSize(string, &mut length);
            if start.is_null() {
                ffi::PyErr_Clear();
                return None;
            }
            self.string_bytes += length as usize;
            let text = str::from_utf8_unchecked(std::slice::from_raw_parts(start.cast(), length as usize));
            self.push(|| Token::Str(text));
            Some(())
        }
    }

    unsafe fn container(&mut self, object: *mut ffi::PyObject, parent: usize, depth: usize) -> Option<()> {
        let at = self.tokens.len();
        self.push(|| Token::Null);
        // SAFETY: each call gets an object of the type that it asks for, which keeps what it lends alive.
        let (is_dict, len) = unsafe {
            if ffi::PyDict_CheckExact(object) != 0 {
                let len = self.admit(2, ffi::PyDict_Size(object))?;
                let (mut position, mut key, mut member) = (0, null_mut(), null_mut());
                for _ in 0..len {
                    if ffi::PyDict_Next(object, &mut position, &mut key, &mut member) == 0
                        || ffi::PyUnicode_CheckExact(key) == 0
                    {
                        return None;
                    }
                    self.string(key)?;
                    self.value(member, Some(Slot { parent, key, index: 0 }), depth)?;
                }
                (true, len)
            } else {
                let is_list = ffi::PyList_CheckExact(object) != 0;
                if !(is_list || (self.may_convert && ffi::PyTuple_CheckExact(object) != 0)) {
                    return None;
                }
                let len = self.admit(1, ffi::Py_SIZE(object))?;
                let item_at = if is_list { ffi::PyList_GetItem } else { ffi::PyTuple_GetItem };
                for index in 0..len {
                    self.value(item_at(object, index), Some(Slot { parent, key: null_mut(), index }), depth)?;
                }
                (false, len)
            }
        };
        let (len, size) = (len as u32, (self.tokens.len() - at - 1) as u32);
        self.tokens[at] = if is_dict { Token::Object { len, size } } else { Token::Array { len, size } };
        // Shared parts are not looked for here, so all values count towards the limit on repeated ones.
        (self.tokens.len() <= REPEATED_VALUES).then_some(())
    }

    /// `len`, unless so many entries of `width` tokens would pass the limit.
    #[inline(always)]
    fn admit(&self, width: usize, len: ffi::Py_ssize_t) -> Option<ffi::Py_ssize_t> {
        (self.tokens.len() + width * len as usize <= REPEATED_VALUES).then_some(len)
    }

    fn copy<'py>(&mut self, source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = source.py();
        let whole = shallow_copy(source.as_borrowed())?;
        // Each part gives its place in the list to its copy, which its container in `whole` keeps alive.
        for position in 0..self.parts.len() {
            let (part, Slot { parent, key, index }) = self.parts[position];
            let container = parent.checked_sub(1).map_or(whole.as_ptr(), |at| self.parts[at].0);
            // SAFETY: `source` still holds `part` and `key`. A slot has a key if and only if its container is a dict.
            let status = unsafe {
                let copy = shallow_copy(Borrowed::from_ptr(py, part))?;
                self.parts[position].0 = copy.as_ptr();
                match key.is_null() {
                    true => ffi::PyList_SetItem(container, index, copy.into_ptr()),
                    false => ffi::PyDict_SetItem(container, key, copy.as_ptr()),
                }
            };
            if status != 0 {
                return Err(PyErr::fetch(py));
            }
        }
        Ok(whole)
    }
}

#[allow(unsafe_code)]
#[inline(always)]
fn shallow_copy<'py>(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let object = value.as_ptr();
    // SAFETY: each call gets an object of the type that it asks for, and gives a new reference or null.
    unsafe {
        let copy = if ffi::PyDict_CheckExact(object) != 0 {
            ffi::PyDict_Copy(object)
        } else if ffi::PyList_CheckExact(object) != 0 {
            ffi::PyList_GetSlice(object, 0, ffi::Py_ssize_t::MAX)
        } else if ffi::PyTuple_CheckExact(object) != 0 {
            ffi::PySequence_List(object)
        } else if ffi::PyFloat_CheckExact(object) != 0 && ffi::PyFloat_AsDouble(object).fract() == 0.0 {
            ffi::PyLong_FromDouble(ffi::PyFloat_AsDouble(object))
        } else {
            return Ok(value.to_owned());
        };
        Bound::from_owned_ptr_or_err(value.py(), copy)
    }
}
