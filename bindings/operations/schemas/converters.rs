//! Functions of another library's schema, which the core asks before it repairs a value.

use std::sync::Arc;

use callpact::schema::{Host, HostAnswer};
use callpact::{Path, Value};
use callpact_host::converters;
use callpact_operation::operation;

use crate::Handle;
use crate::held::Held;
use crate::server::Server;

struct Converter {
    server: Arc<Server>,
    number: u32,
}

impl std::fmt::Debug for Converter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Converter").field(&self.number).finish()
    }
}

impl Host for Converter {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        converters::reply(&self.server.call(self.number, value).unwrap_or_default()["value"])
    }
}

/// The schema with the served functions that its marks name, and `at_root` for the whole value.
#[operation]
pub fn with_converters(schema: &Handle, server: &Held<Arc<Server>>, at_root: Option<u32>) -> Handle {
    Held::new(converters::attach(schema, at_root.map(|number| number as usize), |number| {
        Some(Arc::new(Converter { server: Arc::clone(server), number: number.try_into().ok()? }))
    }))
}
