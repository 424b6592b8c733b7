//! The `callpact` binary, run as a user runs it. There is a module for each command.

mod against;
mod contracts;
mod definitions;
mod diff;
mod doc_examples;
mod docs;
mod draft;
mod export;
mod help;
mod ledger;
mod lines;
mod parse;
mod saved_files;
mod support;
mod validate;
mod wire;
mod wrap;
