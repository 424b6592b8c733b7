//! Writing definitions in Rust.

/// Builds a [`Schema`](crate::Schema) from a definition, or gives a [`SchemaError`](crate::SchemaError).
///
/// It takes what [`definition!`](crate::definition) takes.
///
/// ```
/// use callpact::def;
///
/// let place = def!({ lat: "-90 <= number <= 90", lon: "-180 <= number <= 180" })?;
/// let trip = def!({ from: &place, "via?": [&place, "[]"], seats: ["number.integer > 0", "=", 1] })?;
/// assert!(trip.validate(r#"{"from":{"lat":59.9,"lon":10.7}}"#).is_ok());
/// # Ok::<(), callpact::SchemaError>(())
/// ```
#[macro_export]
macro_rules! def {
    ($($definition:tt)+) => { $crate::definition!($($definition)+).build() };
}

/// Writes a [`Definition`](crate::define::Definition) as one writes JSON, without building it.
///
/// A key is a string literal, a bare word, or an expression in parentheses. A value is `{…}`, `[…]`,
/// `null`, or any expression that converts into a `Definition`: text, a number, a schema.
#[macro_export]
macro_rules! definition {
    (null) => { $crate::define::Definition::Json($crate::Value::Null) };
    ([$($items:tt)*]) => { $crate::definition!(@items [] $($items)*) };
    ({$($members:tt)*}) => { $crate::definition!(@members [] $($members)*) };

    // Where all that is left is one token tree apiece it is taken at once, to spare the recursion limit.
    (@items [$($done:expr,)*] $($item:tt),* $(,)?) => {
        $crate::define::Definition::Array(::std::vec![$($done,)* $($crate::definition!($item),)*])
    };
    (@items [$($done:expr,)*] $item:tt, $($rest:tt)*) => {
        $crate::definition!(@items [$($done,)* $crate::definition!($item),] $($rest)*)
    };
    (@items [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::definition!(@items [$($done,)* $crate::definition!($item),] $($($rest)*)?)
    };

    (@members [$($done:expr,)*] $($key:tt: $value:tt),* $(,)?) => {
        $crate::define::Definition::Object(::std::vec![$($done,)* $($crate::definition!(@member $key $value),)*])
    };
    (@members [$($done:expr,)*] $key:tt: $value:tt, $($rest:tt)*) => {
        $crate::definition!(@members [$($done,)* $crate::definition!(@member $key $value),] $($rest)*)
    };
    (@members [$($done:expr,)*] $key:tt: $value:expr $(, $($rest:tt)*)?) => {
        $crate::definition!(@members [$($done,)* $crate::definition!(@member $key $value),] $($($rest)*)?)
    };
    (@member $key:ident $value:tt) => {
        ({
            const WORD: &str = ::core::stringify!($key);
            const KEY: &str = if let [b'r', b'#', ..] = WORD.as_bytes() { WORD.split_at(2).1 } else { WORD };
            const { $crate::json::Text::const_new(KEY) }
        }, $crate::definition!($value))
    };
    (@member ($key:expr) $value:tt) => { ($crate::json::Text::from($key), $crate::definition!($value)) };
    (@member $key:literal $value:tt) => { (const { $crate::json::Text::const_new($key) }, $crate::definition!($value)) };

    ($value:literal) => { $crate::define::Literal::into_definition($value) };
    (($value:expr)) => { $crate::define::Definition::from($value) };
    ($value:expr) => { $crate::define::Definition::from($value) };
}
