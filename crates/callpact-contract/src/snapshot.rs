//! Canonical tool lists.
