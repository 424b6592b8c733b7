//! Versioned contracts and their migrations.
