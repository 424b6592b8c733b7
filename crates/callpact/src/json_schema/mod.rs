//! Importing and exporting JSON Schema.
