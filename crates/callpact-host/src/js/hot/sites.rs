//! Code that notes where a value fails.

use std::fmt::Write;

use callpact::schema::{NodeId, Types};

use super::logic::sole_union;
use super::{Body, Failure, Generator, Part, Place};

/// Adds a part that has failed to the chain `e`. `r` is the object, if the part may be an absent member of it.
const MISS: &str = "function miss(e,site,k,x,r){const inner=found;found=undefined;if(inner===undefined)left--;\
    return new Finding(e,site,k,x===undefined&&r!==undefined&&!hasOwn(r,k)?MISSING:x,inner)}";
const MOST_RIVALS: usize = 16;

/// What a value was checked against when it failed.
#[derive(Clone, Copy)]
pub(super) enum Site {
    Node(NodeId),
    /// The literals that the tag of this node's union may be.
    Tag(NodeId),
}

impl Generator<'_> {
    /// The code that notes failures, and makes errors of them.
    pub(super) fn reporting(&mut self) -> String {
        let mut sites = String::new();
        for site in &self.sites {
            _ = match site {
                Site::Node(id) => write!(sites, "{},", id.index()),
                Site::Tag(id) => write!(sites, "~{},", id.index()),
            };
        }
        let (signature, most, shown) = (self.signature(), self.most_errors, callpact::check::SHOWN_LENGTH);
        let rivals: String = self.rivals.iter().flatten().map(String::as_str).collect();
        format!(
            "{MISS}\n{signature}function take(){{const e=found;found=undefined;left={most};return e}}\
             function rivals(node,v,d){{switch(node){{{rivals}}}}}\n\
             left={most};const R=reporter({{nodes:[{sites}],signature,rivals,mostErrors:{most},shownLength:{shown}}});\
             function refuse(v,p){{const isCut=left<=0;return R.errors(v,take(),isCut,p)}}\n"
        )
    }

    /// The statement for a member or an item that has failed.
    pub(super) fn miss(&mut self, body: &Body, Part { node, value, key, place, .. }: Part) -> String {
        if body.failure == Failure::Quiet {
            return body.fail.into();
        }
        let mut code = String::from("{");
        let site = self.site(Site::Node(node));
        _ = match place {
            Place::Required => write!(code, "e=miss(e,{site},{key},{value},r);"),
            _ => write!(code, "e=miss(e,{site},{key},{value});"),
        };
        if place == Place::InLoop || body.calls {
            code += "if(left<=0)break parts";
        }
        code + "}"
    }

    pub(super) fn site(&mut self, site: Site) -> usize {
        if let Site::Node(id) = site {
            self.add_rivals(id);
        }
        self.sites.push(site);
        self.sites.len() - 1
    }

    /// If several branches of the union `id` take objects, adds the code that lists where each of them fails one.
    /// Objects for which those lists are alike get the same errors.
    fn add_rivals(&mut self, id: NodeId) {
        let graph = self.graph;
        let union = sole_union(&graph[graph.resolve(id)]).filter(|union| union.tag(graph).is_none());
        let takes_objects = |&&branch: &&NodeId| graph.kinds(branch).overlaps(Types::OBJECT);
        let branches: Vec<_> = union.iter().flat_map(|it| it.iter()).filter(takes_objects).copied().collect();
        // The branches run again, which one that has a callback must not.
        let may_rerun = branches.iter().all(|it| !self.facts.calls[it.index()]);
        if (2..=MOST_RIVALS).contains(&branches.len()) && may_rerun && self.rivals[id.index()].is_none() {
            let mut code = format!("case {}:return[", id.index());
            for branch in branches {
                _ = write!(
                    code,
                    "({},take()),",
                    self.output(branch, "v", "d", "undefined", Failure::Located)
                );
            }
            self.rivals[id.index()] = Some(code + "];");
        }
    }
}
