//! Changing a schema safely while its values are stored and in use.
//!
//! A [`Contract`](contract::Contract) holds every version of one schema, the steps between them, and the
//! rules that a value must keep. The [`gate`] proves before a release that every stored value can
//! follow, and that what was released has not changed. A [`draft`] proposes the steps to a new version.
//!
//! ```
//! use callpact_contract::contract::Contract;
//! use callpact_contract::gate::{self, Lock};
//!
//! let contract = Contract::from_text("{contract: note, versions: {1: {def: string}, 2: {def: string <= 80}}}")?;
//! let report = gate::check(&contract, &Lock::default());
//! assert_eq!(report.migrations[0].totality.as_str(), "partial");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod contract;
pub mod draft;
pub mod gate;
