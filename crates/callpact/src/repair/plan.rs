//! What `parse` works out once for a schema.

use std::borrow::Cow;

use super::pool_intersections;
use crate::schema::Graph;

#[derive(Debug)]
pub(crate) struct Plan {
    pub(super) pooled: Option<Graph>,
}

impl Plan {
    pub(crate) fn new(graph: &Graph) -> Self {
        Self { pooled: if let Cow::Owned(pooled) = pool_intersections(graph) { Some(pooled) } else { None } }
    }
}
