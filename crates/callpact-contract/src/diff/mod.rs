//! What a change to a schema does.
