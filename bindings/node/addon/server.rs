//! Calling JavaScript from a schema or a contract, which a ledger's thread may run.

use std::mem::ManuallyDrop;
use std::sync::{Arc, mpsc};
use std::thread::{self, ThreadId};

use callpact::Value;
use callpact::json::MAX_DEPTH;
use callpact_contract::contract::Loader;
use callpact_host::js::{Bridge as _, Request, is_on_own_stack};
use napi::bindgen_prelude::{Function, FunctionRef};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Either, Env, Status};
use napi_derive::napi;

use crate::bridge::Bridge;
use crate::fault::Result;
use crate::held::Held;
use crate::text::Json;

/// The `answer` function of `served.ts`, of which each copy of the package makes one.
pub struct Server {
    /// It is never released, because the last schema may be dropped on another thread or after Node has gone.
    direct: ManuallyDrop<FunctionRef<Either<u32, String>, Json>>,
    /// It does not keep the process alive.
    queued: ThreadsafeFunction<String, String, String, Status, false, true>,
    env: usize,
    home: ThreadId,
    /// An address in the stack of the `home` thread.
    stack: usize,
}

impl Server {
    /// The answer of the function with this `number` to the JSON `argument`, on any thread.
    pub(crate) fn call(&self, number: u32, argument: impl std::fmt::Display) -> Option<Value> {
        let request = format!("[{number},{argument}]");
        if thread::current().id() == self.home {
            let env = Env::from_raw(self.env as napi::sys::napi_env);
            let function = self.direct.borrow_back(&env).ok().filter(|_| is_on_own_stack(self.stack))?;
            return Bridge(function).call(Request::Json(request));
        }
        let (sender, receiver) = mpsc::channel();
        self.queued.call_with_return_value(
            request,
            ThreadsafeFunctionCallMode::Blocking,
            move |answer, _| {
                _ = sender.send(answer.ok());
                Ok(())
            },
        );
        Value::read(&receiver.recv().ok()??, MAX_DEPTH).ok()
    }
}

/// `direct` and `queued` are the same function.
#[napi(catch_unwind)]
pub fn server(env: &Env, direct: Bridge, queued: Function<String, String>) -> Result<Held<Arc<Server>>> {
    Ok(Held::new(Arc::new(Server {
        stack: std::ptr::from_ref(&direct).addr(),
        direct: ManuallyDrop::new(direct.0.create_ref()?),
        queued: queued.build_threadsafe_function().weak::<true>().build()?,
        env: env.raw() as usize,
        home: thread::current().id(),
    })))
}

/// A loader of contracts that reads the process's own files and environment variables.
pub(crate) fn loader() -> Loader {
    Loader::new()
}
