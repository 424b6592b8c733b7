//! Making instances of the package's frozen dataclasses.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use crate::fault::misuse;

/// A dataclass whose `__init__` only sets its fields. Setting them from here takes a fifth of the time.
pub(crate) struct Dataclass {
    module: &'static str,
    name: &'static str,
    loaded: PyOnceLock<Loaded>,
}

struct Loaded {
    class: Py<PyAny>,
    new: Py<PyAny>,
    fields: Vec<Py<PyString>>,
}

impl Dataclass {
    pub(crate) const fn new(module: &'static str, name: &'static str) -> Self {
        Self { module, name, loaded: PyOnceLock::new() }
    }

    /// What calling the class with `values` gives.
    #[allow(unsafe_code)]
    pub(crate) fn make<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
    ) -> PyResult<Bound<'py, PyAny>> {
        let Loaded { class, new, fields } = match self.loaded.get(py) {
            Some(loaded) => loaded,
            None => self.load(py)?,
        };
        if fields.len() != values.len() {
            return Err(misuse(format!("{} has {} fields", self.name, fields.len())));
        }
        let instance = new.bind(py).call1((class,))?;
        for (field, value) in fields.iter().zip(values) {
            // SAFETY: all three objects are alive. This is `object.__setattr__`, which a frozen class does not stop.
            if unsafe {
                pyo3::ffi::PyObject_GenericSetAttr(instance.as_ptr(), field.as_ptr(), value.as_ptr())
            } != 0
            {
                return Err(PyErr::fetch(py));
            }
        }
        Ok(instance)
    }

    #[cold]
    fn load(&self, py: Python<'_>) -> PyResult<&Loaded> {
        // An import may wait for another thread, so it runs before the cell is locked.
        let class = py.import(self.module)?.getattr(self.name)?;
        let (new, fields) = (class.getattr("__new__")?.unbind(), class.getattr("__match_args__")?.extract()?);
        Ok(self.loaded.get_or_init(py, || Loaded { class: class.unbind(), new, fields }))
    }
}
