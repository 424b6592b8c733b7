//! The one function through which the module calls JavaScript.

use callpact::Value;
use callpact_host::js::{self, Request};

use crate::call::{Answer as _, Argument};
use crate::fault::Result;
use crate::imports::{self, Slot};
use crate::text::Json;

/// The `bridge` function of `session.ts`.
pub struct Bridge(pub(crate) Slot);

impl Argument for Bridge {
    fn read(slot: Slot) -> Result<Self> {
        Ok(Self(slot))
    }
}

impl js::Bridge for Bridge {
    fn call(&self, request: Request) -> Option<Value> {
        match request {
            Request::Slot(slot) => slot.push(),
            Request::Json(text) => text.push(),
        }
        let answer = Option::<Json>::read(js::restoring_session(|| imports::call(self.0)));
        imports::pop();
        answer.ok()?.map(|Json(value)| value)
    }
}
