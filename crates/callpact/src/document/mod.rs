//! Schema files: JSON or YAML text, and the forms that it can hold.
