//! Provider encodings, and the way back.
