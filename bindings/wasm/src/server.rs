//! What a schema or a contract asks of JavaScript: its functions, and a contract's files and variables.

use std::io;
use std::path::Path;
use std::sync::Arc;

use callpact::Value;
use callpact_contract::contract::{Environment, Loader};
use callpact_host::js::{Bridge as _, Request};
use callpact_operation::operation;

use crate::bridge::Bridge;
use crate::call::{Answer as _, Argument};
use crate::held::Held;
use crate::imports;
use crate::text::Bytes;

/// The `answer` function of `served.ts`.
pub struct Server(Bridge);

impl Server {
    /// The answer of the function with this `number` to the JSON `argument`.
    pub(crate) fn call(&self, number: u32, argument: impl std::fmt::Display) -> Option<Value> {
        self.0.call(Request::Json(format!("[{number},{argument}]")))
    }
}

/// There are no other threads here, so the function for those is not needed.
#[operation]
pub fn server(direct: Bridge) -> Held<Arc<Server>> {
    Held::new(Arc::new(Server(Bridge(imports::keep_server(direct.0)))))
}

/// The files and the environment variables of the JavaScript runtime, where it has any.
struct Runtime;

impl Environment for Runtime {
    fn schema_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        path.to_string_lossy().as_ref().push();
        let slot = imports::read_file();
        Bytes::read(slot)
            .map(|Bytes(bytes)| bytes)
            .map_err(|_| io::Error::other(Vec::<String>::read(slot).unwrap_or_default().concat()))
    }

    fn variable(&self, name: &str) -> Option<String> {
        name.push();
        Option::read(imports::variable()).ok()?
    }
}

/// A loader of contracts that reads through JavaScript.
pub(crate) fn loader() -> Loader {
    Loader::within(Runtime)
}
