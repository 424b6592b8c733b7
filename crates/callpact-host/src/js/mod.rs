//! All that a binding for JavaScript needs beside the way in which it is called.
//!
//! Reading and building JavaScript's objects from outside is slow. So data crosses as JSON text, comes
//! back as a [`tape`], and Rust reaches JavaScript through one function, the [`Bridge`]. The TypeScript
//! files that comments name here are in `bindings/node/src`.

pub mod build;
pub mod callback;
pub mod check;
mod compared;
pub mod exchange;
mod export;
mod fitting;
pub mod guard;
mod hidden_keys;
mod hot;
mod input;
pub mod inspect;
mod keywords;
pub mod numbers;
pub mod parse;
pub mod partial;
pub mod plain;
mod session;
pub mod sides;
mod stripping;
mod symbols;
pub mod tape;

pub use compared::compared_side;
pub use export::to_json_schema;
pub use fitting::fitting;
pub use hot::{Question, explain, generate, key_in_path};
pub use session::{Bridge, Request, Session, forget_session, is_on_own_stack, restoring_session};
