//! Closures as steps and default factories.

use std::fmt;
use std::sync::Arc;

use super::Definition;
use crate::Schema;
use crate::json::{Path, Value};
use crate::schema::{Complaint, Host, HostAnswer, Node, Step, Types};

struct Closure<F> {
    converts: bool,
    call: F,
}

impl<F> fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closure").field("converts", &self.converts).finish_non_exhaustive()
    }
}

impl<F: Fn(&Value) -> HostAnswer<Value> + Send + Sync + 'static> Host for Closure<F> {
    fn converts(&self) -> bool {
        self.converts
    }

    fn call(&self, value: &Value, _path: &Path) -> HostAnswer<Value> {
        (self.call)(value)
    }
}

fn host(converts: bool, call: impl Fn(&Value) -> HostAnswer<Value> + Send + Sync + 'static) -> Arc<dyn Host> {
    Arc::new(Closure { converts, call })
}

impl Schema {
    /// Also requires that the output so far passes `test`. The error says that it must be `expected`.
    ///
    /// ```
    /// let word = callpact::def!("string")?
    ///     .narrow("a single word", |value| value.as_str().is_some_and(|text| !text.contains(' ')));
    /// let refusal = word.validate(r#""two words""#).unwrap_err();
    /// assert_eq!(refusal.to_string(), r#"must be a single word (was "two words")"#);
    /// # Ok::<(), callpact::SchemaError>(())
    /// ```
    #[must_use]
    pub fn narrow(&self, expected: &str, test: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Self {
        let complaint = Complaint::must_be(expected);
        self.narrow_with(move |value| if test(value) { Ok(()) } else { Err(complaint.clone()) })
    }

    /// [`narrow`](Self::narrow) with a closure that words its own complaint, and may aim it at a member.
    #[must_use]
    pub fn narrow_with(
        &self,
        test: impl Fn(&Value) -> Result<(), Complaint> + Send + Sync + 'static,
    ) -> Self {
        self.with_step(host(false, move |value| {
            test(value).map_or_else(|it| HostAnswer::Reject(vec![it]), |()| HostAnswer::Pass)
        }))
    }

    /// Converts the output so far. The closure only borrows its input, which therefore never changes.
    #[must_use]
    pub fn pipe<T: Into<Value>>(&self, convert: impl Fn(&Value) -> T + Send + Sync + 'static) -> Self {
        self.try_pipe(move |value| Ok(convert(value)))
    }

    /// [`pipe`](Self::pipe) with a closure that may refuse the value.
    #[must_use]
    pub fn try_pipe<T: Into<Value>>(
        &self,
        convert: impl Fn(&Value) -> Result<T, Complaint> + Send + Sync + 'static,
    ) -> Self {
        self.with_step(host(true, move |value| {
            convert(value)
                .map_or_else(|it| HostAnswer::Reject(vec![it]), |output| HostAnswer::Convert(output.into()))
        }))
    }

    /// A property or element whose default is made anew, and checked, each time that it is absent.
    pub fn default_with<T: Into<Value>>(&self, make: impl Fn() -> T + Send + Sync + 'static) -> Definition {
        self.default(host(true, move |_| HostAnswer::Convert(make().into())))
    }

    /// Runs `host` on the output so far.
    #[must_use]
    pub fn with_step(&self, host: Arc<dyn Host>) -> Self {
        self.extended(|builder, root| builder.followed_by(root, [Step::Host(host)]))
    }

    /// The values of a host language that JSON has no form for and that `test` passes.
    ///
    /// Errors say that the value must be `expected`, such as "a Date".
    pub fn foreign(expected: &str, test: Arc<dyn Host>) -> Self {
        let mut node = Node { steps: vec![Step::Host(test)], ..Node::of(Types::FOREIGN) };
        node.notes_mut().wording.get_or_insert_default().expected = Some(expected.into());
        Self::from_parts(|builder| builder.add(node))
    }
}
