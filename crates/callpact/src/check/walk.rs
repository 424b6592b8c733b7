//! How the compiled program sees a host's value.

/// A cheap handle on a value that is JSON data, for [`Schema::passes_value`](crate::Schema::passes_value).
///
/// Unlike an [`Input`](super::Input), it gives its parts one at a time and builds nothing. In return it must promise
/// that each object's keys differ, and that the value is within the schema's limits. A part may be read many times.
pub trait Walk<'a>: Copy {
    /// The top level of the value.
    fn top(self) -> Top<'a>;

    /// The items of an array.
    fn items(self) -> impl Iterator<Item = Self>;

    /// The keys and values of an object.
    fn members(self) -> impl Iterator<Item = (&'a str, Self)>;
}

/// The top level of a [`Walk`].
#[derive(Clone, Copy, Debug)]
pub enum Top<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer.
    Integer(i64),
    /// A finite float, which stands for the shortest decimal number that reads back as it.
    Float(f64),
    /// A string.
    String(&'a str),
    /// An array.
    Array,
    /// An object.
    Object,
}
