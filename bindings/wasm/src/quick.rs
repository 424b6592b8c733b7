//! The calls for which the addon has short cuts. Here they are ordinary operations, each in the module of its part.

mod schemas {
    use callpact_operation::operation;

    use crate::Handle;
    use crate::operations::schemas::parse;
    use crate::options::HeldOptions;
    use crate::text::{Bytes, Either, LongText};

    #[operation]
    pub fn parse_plainly(
        schema: &Handle,
        text: Bytes,
        options: Option<&HeldOptions>,
    ) -> Option<Either<bool, LongText>> {
        parse::plainly(schema, &text.0, options.map(|it| &**it))
    }
}

mod tools {
    use callpact_host::js::plain::PlainTool;
    use callpact_operation::operation;

    use crate::guard::plain_call;
    use crate::held::Held;
    use crate::options::HeldOptions;
    use crate::text::{Bytes, Either};

    /// It gives `undefined` where [`plain_call`] gives nothing.
    #[operation]
    pub fn find_plain_call(
        tool: &Held<PlainTool>,
        text: Bytes,
        options: Option<&HeldOptions>,
    ) -> Either<Option<bool>, ()> {
        plain_call(tool, &text.0, options.map(|it| &**it)).map_or(Either::B(()), Either::A)
    }
}
