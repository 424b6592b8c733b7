//! The size of tools before and after encoding.
