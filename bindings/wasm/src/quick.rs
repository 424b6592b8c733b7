//! The calls for which the addon has short cuts. Here they are ordinary operations, each in the module of its part.

mod schemas {
    use callpact_operation::operation;

    use crate::Handle;
    use crate::operations::schemas::parse;
    use crate::text::Bytes;

    #[operation]
    pub fn parse_plainly(schema: &Handle, text: Bytes) -> Option<String> {
        parse::with_no_options(schema, &text.0)
    }
}

mod tools {
    use callpact_operation::operation;

    use crate::guard::{Tools, plain_call};
    use crate::text::{Bytes, Either};

    /// It gives `undefined` where [`plain_call`] gives nothing.
    #[operation]
    pub fn find_plain_call(
        guard: &Tools,
        name: Option<Bytes>,
        text: Bytes,
        options: Option<Bytes>,
    ) -> Either<Option<String>, ()> {
        name.and_then(|name| plain_call(guard, &name.0, &text.0, options)).map_or(Either::B(()), Either::A)
    }
}
