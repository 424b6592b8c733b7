//! Finding the schema for whatever stands for one, and remembering those that were used lately.
//!
//! Python's own equality is of no use for that: `int | str` equals `str | int`, `1` equals `True`, and a dict may have
//! changed since the last call. So the key of data is its whole content. The key of a type is its address, and that of
//! `list[T]` or `A | B`, which are made anew each time, is the addresses of its parts in order. An entry holds the
//! annotation, so that no other object can get one of these addresses.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyString, PyTuple, PyType};

use crate::schema::Schema;
use crate::tokens::{self, Token};
use crate::{build, input};

/// The most bytes of keys in one generation. A schema takes about ten times the memory of its key.
const KEY_BYTES: usize = 4 << 20;
/// Annotations are taken apart to this depth, and are known by their address below it.
const ANNOTATION_DEPTH: usize = 32;

static BY_TYPE: Cache = Cache::new(512);
static BY_CONTENT: Cache = Cache::new(2048);

struct Entry {
    schema: Py<Schema>,
    _annotation: Option<Py<PyAny>>,
}

type Generation = HashMap<Box<[u8]>, Entry>;

/// When the young generation is full it becomes the old one, and what was not used since the last time is dropped.
#[derive(Default)]
struct Generations {
    young: Generation,
    old: Generation,
    young_bytes: usize,
}

/// Its lock is held only with the GIL, and never while Python code runs, so neither a finalizer nor a fork can find it
/// taken.
struct Cache {
    generations: Mutex<Option<Generations>>,
    /// The most entries in one generation.
    capacity: usize,
}

impl Cache {
    const fn new(capacity: usize) -> Self {
        Self { generations: Mutex::new(None), capacity }
    }

    #[inline]
    fn locked<R>(&self, work: impl FnOnce(&mut Generations) -> R) -> R {
        work(self.generations.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default())
    }

    #[inline]
    fn get<'py>(&self, py: Python<'py>, key: &[u8]) -> Option<Bound<'py, Schema>> {
        if let Some(schema) = self.locked(|it| Some(it.young.get(key)?.schema.bind(py).clone())) {
            return Some(schema);
        }
        let entry = self.locked(|it| it.old.remove(key))?;
        let schema = entry.schema.bind(py).clone();
        self.insert(key, entry);
        Some(schema)
    }

    fn insert(&self, key: &[u8], entry: Entry) {
        if key.len() > KEY_BYTES {
            return;
        }
        // Dropping an entry may run finalizers, so that waits until the lock is free.
        let _dropped = self.locked(|it| {
            let mut expired = None;
            if it.young.len() >= self.capacity || it.young_bytes + key.len() > KEY_BYTES {
                expired = Some(std::mem::replace(&mut it.old, std::mem::take(&mut it.young)));
                it.young_bytes = 0;
            }
            it.young_bytes += key.len();
            (expired, it.young.insert(key.into(), entry))
        });
    }
}

/// The schema for anything that stands for one.
#[pyfunction]
pub(crate) fn resolve<'py>(source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Schema>> {
    let py = source.py();
    if source.is_instance_of::<PyType>() {
        return by_type(source, &source.as_ptr().addr().to_ne_bytes());
    }
    if source.is_instance_of::<PyString>() {
        return by_content("source", source, || Bound::new(py, build::define(source, None)?));
    }
    if source.is_instance_of::<PyDict>() || source.is_instance_of::<PyBool>() {
        return by_content("source", source, || Bound::new(py, build::schema_in(source, false, None)?));
    }
    let mut key = Vec::with_capacity(64);
    if !write_parts(source, ANNOTATION_DEPTH, &mut key)? {
        if let Ok(schema) = source.cast::<Schema>() {
            return Ok(schema.clone());
        }
        key.extend(source.as_ptr().addr().to_ne_bytes());
    }
    by_type(source, &key)
}

/// What `build` makes of `data`, or has lately made of the same data. `reading` names the way in which it reads that.
#[pyfunction]
pub(crate) fn remembered<'py>(
    reading: &str,
    data: &Bound<'py, PyAny>,
    build: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, Schema>> {
    by_content(reading, data, || Ok(build.call1((data,))?.cast_into()?))
}

#[inline]
fn by_type<'py>(source: &Bound<'py, PyAny>, key: &[u8]) -> PyResult<Bound<'py, Schema>> {
    let py = source.py();
    BY_TYPE.get(py, key).filter(|it| it.get().is_current(py)).map_or_else(|| read_type(source, key), Ok)
}

#[cold]
fn read_type<'py>(source: &Bound<'py, PyAny>, key: &[u8]) -> PyResult<Bound<'py, Schema>> {
    let py = source.py();
    let module = py.import("callpact._schema")?;
    if source.is_instance(&py.import("os")?.getattr("PathLike")?)? {
        // A file may have changed, so it is read each time.
        return Ok(module.call_method1("load", (source,))?.cast_into()?);
    }
    let schema = module.call_method1("of_type", (source,))?.cast_into::<Schema>()?;
    BY_TYPE
        .insert(key, Entry { schema: schema.clone().unbind(), _annotation: Some(source.clone().unbind()) });
    Ok(schema)
}

fn by_content<'py>(
    reading: &str,
    data: &Bound<'py, PyAny>,
    build: impl FnOnce() -> PyResult<Bound<'py, Schema>>,
) -> PyResult<Bound<'py, Schema>> {
    let current_key = || tokens::read(data, input::widest(), |tokens| content_key(reading, tokens)).flatten();
    let Some(key) = current_key() else { return build() };
    if let Some(schema) = BY_CONTENT.get(data.py(), &key) {
        return Ok(schema);
    }
    let schema = build()?;
    // Another thread may have changed the data meanwhile.
    if current_key().as_ref() == Some(&key) {
        BY_CONTENT.insert(&key, Entry { schema: schema.clone().unbind(), _annotation: None });
    }
    Ok(schema)
}

/// Bytes that no other data has: each token's kind, then its value or its length, and then a string's text.
fn content_key(reading: &str, tokens: &[Token<'_>]) -> Option<Vec<u8>> {
    let mut key = Vec::with_capacity((tokens.len() * 24 + 64).min(KEY_BYTES));
    for token in [Token::Str(reading)].iter().chain(tokens) {
        let (kind, word) = match *token {
            Token::Null => (0, 0),
            Token::Bool(flag) => (1, flag.into()),
            Token::Int(integer) => (2, integer as u64),
            Token::Float(float) => (3, float.to_bits()),
            Token::Str(text) => (4, text.len() as u64),
            Token::Array { len, .. } => (5, len.into()),
            Token::Object { len, .. } => (6, len.into()),
        };
        let mut head = [kind; 9];
        head[1..].copy_from_slice(&u64::to_ne_bytes(word));
        key.extend_from_slice(&head);
        if let Token::Str(text) = token {
            if key.len() + text.len() > KEY_BYTES {
                return None;
            }
            key.extend_from_slice(text.as_bytes());
        }
    }
    Some(key)
}

/// Writes the key of `list[T]`, `A | B` or the like, and gives false for anything else.
///
/// Such a key starts with an odd word, which no address is, and which says how many parts follow.
fn write_parts(annotation: &Bound<'_, PyAny>, depth: usize, key: &mut Vec<u8>) -> PyResult<bool> {
    static GENERIC_ALIAS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static UNION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let (py, class) = (annotation.py(), annotation.get_type_ptr());
    let is_generic = class == GENERIC_ALIAS.import(py, "types", "GenericAlias")?.as_type_ptr();
    if depth == 0 || !(is_generic || class == UNION.import(py, "types", "UnionType")?.as_type_ptr()) {
        return Ok(false);
    }
    let origin = is_generic.then(|| own_attribute(annotation, intern!(py, "__origin__"))).transpose()?;
    let is_tuple = origin.as_ref().is_some_and(|origin| origin.is(py.get_type::<PyTuple>()));
    if is_tuple && annotation.getattr(intern!(py, "__unpacked__"))?.is_truthy()? {
        // `*tuple[int]` has the same parts as `tuple[int]`.
        return Ok(false);
    }
    let arguments = own_attribute(annotation, intern!(py, "__args__"))?.cast_into::<PyTuple>()?;
    key.extend((arguments.len() << 1 | 1).to_ne_bytes());
    key.extend(origin.map_or(0, |origin| origin.as_ptr().addr()).to_ne_bytes());
    for argument in arguments.iter_borrowed() {
        if !write_parts(&argument, depth - 1, key)? {
            key.extend(argument.as_ptr().addr().to_ne_bytes());
        }
    }
    Ok(true)
}

/// `object.__getattribute__`. An alias's own look-up first compares the name with each of a list of names.
#[allow(unsafe_code)]
fn own_attribute<'py>(
    object: &Bound<'py, PyAny>,
    name: &Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: both objects are alive, and the call gives a new reference or null.
    unsafe {
        Bound::from_owned_ptr_or_err(
            object.py(),
            pyo3::ffi::PyObject_GenericGetAttr(object.as_ptr(), name.as_ptr()),
        )
    }
}
