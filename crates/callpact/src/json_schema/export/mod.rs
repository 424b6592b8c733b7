//! From a [`Graph`] to JSON Schema.
//!
//! `side` reduces the graph to what it takes or what it gives, `plan` picks the nodes that go under
//! `$defs`, and `write` puts the document together from each node's `keywords`.

mod draft7;
mod key_pattern;
mod keywords;
mod paths;
mod plan;
mod share;
mod side;
mod write;

use std::fmt;
use std::sync::Arc;

pub(crate) use keywords::keywords;

use super::Draft;
use crate::json::{Path, Value};
use crate::schema::{Builder, Graph, Host, NodeId};
use crate::{Schema, SchemaError};

/// Which side of a converting schema is described.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Io {
    /// What it accepts. A key with a default is optional.
    #[default]
    Input,
    /// What it gives. A key with a default is required.
    Output,
}

/// How a part that is used in several places is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reused {
    /// Under `$defs` if its author named it or it is large, and otherwise in place.
    #[default]
    Named,
    /// In place, unless it is recursive. It is an error if the copies would be too large.
    Inline,
    /// Under `$defs`, as is every named part. Parts that are written alike count as one.
    Ref,
}

/// What becomes of a recursive schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cycles {
    /// It is written with `$ref`.
    #[default]
    Ref,
    /// It is an error.
    Throw,
}

/// Given a callback and the schema that would be written without it, a schema to write instead.
pub type Fallback = Arc<dyn Fn(&dyn Host, &Value) -> Option<Value> + Send + Sync>;

/// How JSON Schema is written.
#[derive(Clone, Default)]
pub struct Export {
    /// [`Draft::V7`] or [`Draft::V2020`], which `$schema` then names. `None` is 2020-12 with no `$schema`.
    pub target: Option<Draft>,
    /// Which side is described.
    pub io: Io,
    /// How shared parts are written.
    pub reused: Reused,
    /// What becomes of recursion.
    pub cycles: Cycles,
    /// Asked about each predicate or conversion that is a callback.
    pub fallback: Option<Fallback>,
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, io, reused, cycles, fallback: _ } = self;
        f.debug_tuple("Export").field(target).field(io).field(reused).field(cycles).finish_non_exhaustive()
    }
}

impl Schema {
    /// Writes JSON Schema that gives this schema's verdicts. A predicate that JSON Schema cannot say is
    /// left out, so that the result accepts more.
    ///
    /// The default options never fail. An error's path leads to the place in a value, not in a file.
    ///
    /// ```
    /// use callpact::json_schema::Export;
    ///
    /// let schema = callpact::Schema::from_json_schema(&r#"{"type": "string", "nullable": true}"#.parse()?)?;
    /// assert_eq!(schema.to_json_schema(&Export::default())?.to_string(), r#"{"type":["string","null"]}"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_json_schema(&self, export: &Export) -> Result<Value, SchemaError> {
        let mut graph = side::side(self.graph(), export.io)?;
        match export.target {
            None | Some(Draft::V2020) => {}
            Some(Draft::V7) => graph = draft7::downgrade(&graph)?,
            Some(other) => {
                let error = SchemaError::new(Path::root(), format!("{other} can be read but not written"));
                return Err(error.with_hint("ask for draft-07 or draft-2020-12"));
            }
        }
        if export.reused == Reused::Ref {
            graph = share::share(&graph)?;
        }
        write::document(&graph, &plan::DefsPlan::new(&graph, export)?, export)
    }

    /// The schema of this one's outputs. A callback that converts stays, as all that is known of its result.
    pub fn output_side(&self) -> Result<Self, SchemaError> {
        Ok(Self::from(side::side(self.graph(), Io::Output)?).with_limits(self.limits()))
    }
}

fn finish(builder: Builder, root: NodeId) -> Result<Graph, SchemaError> {
    builder.finish(root).map_err(|endless| SchemaError::new(Path::root(), endless.to_string()))
}
