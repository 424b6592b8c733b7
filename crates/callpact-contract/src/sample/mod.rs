//! Generated values of a schema.
