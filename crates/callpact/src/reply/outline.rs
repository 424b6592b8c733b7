//! Reading a response without its arguments, for a host that holds those as its own values.

use super::raw_call::{Origin, RawCall};
use super::toolset::read_json;
use super::turn::Turn;
use super::{ReadOptions, Reply, Toolset};

/// A reply that is accepted if the arguments of each of its calls are.
#[derive(Debug)]
pub struct Outline {
    /// All of the reply but its calls.
    pub reply: Reply,
    /// Its calls, in order.
    pub calls: Vec<OutlinedCall>,
}

/// A call that has yet to be judged.
#[derive(Debug)]
pub struct OutlinedCall {
    /// The id that the provider gave it.
    pub id: Option<String>,
    /// The name that the model wrote.
    pub name: String,
    /// What the response has as its arguments.
    pub arguments: String,
}

impl Toolset {
    /// The outline of a response in JSON, in which the host may have put short stand-ins for arguments that are
    /// neither blank nor `{}`. `size` is at least that of the response with its real arguments.
    ///
    /// There is none if the verdict could depend on more than each call's name and arguments. A call in the text, for
    /// one, is compared with the others by its arguments.
    #[doc(hidden)]
    pub fn outline(&self, response: &str, size: usize, options: &ReadOptions) -> Option<Outline> {
        self.limits().admit(size).ok()?;
        let mut turn = Turn::new(self, options);
        read_json(&mut turn, response).ok()?;
        let (reply, calls, written) = Reply::unexamined(turn.ended(self, options), self, options);
        if reply.refusal().is_some() || !written.calls.is_empty() {
            return None;
        }
        Some(Outline { reply, calls: calls.into_iter().map(outlined).collect::<Option<_>>()? })
    }
}

fn outlined(call: RawCall) -> Option<OutlinedCall> {
    let RawCall { id, sent_id, name, namespace, origin, arguments, repairs, fault, .. } = call;
    let is_ordinary = fault.is_none()
        && sent_id.is_none()
        && namespace.is_empty()
        && repairs.is_empty()
        && matches!(origin, Origin::Tool | Origin::Function | Origin::Item(_));
    is_ordinary.then(|| OutlinedCall { id: Some(id).filter(|id| !id.is_empty()), name, arguments })
}
