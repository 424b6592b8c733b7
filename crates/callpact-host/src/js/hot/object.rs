//! Code for the rules for objects.
//!
//! The object is read through `r`, whose prototype is `Object.prototype`. A key that the prototype lacks is
//! then its own, and the engine can prove that once for all objects of a shape.
//!
//! An output keeps the order of the input's keys, and has the defaults after them. Adding a key to a copy, or
//! deleting one from it, is many times slower than writing a new object key by key. So the members' outputs wait in
//! variables, `c` says whether any differs, and one loop over the keys then writes them. Only a map, whose keys
//! the code cannot name, and an object of very many keys are copied and changed.

use callpact::Value;
use callpact::schema::{Count, NodeId, ObjectRules, Property, Types, Undeclared};

use super::scalar::{all, any, within};
use super::{Body, Failure, Generator, Part, Place, Site, emit, literal};

const COPY: &str = "if(o===v)o=plain({...r});";
/// Finding a key's variable takes a comparison with each declared key.
const MOST_REWRITTEN_KEYS: usize = 64;
/// Up to this many declared keys, comparing a key with each is quicker than looking it up.
const MOST_COMPARED_KEYS: usize = 12;
/// A constructor of plain objects. The engine learns how much room its objects need, which it does not for `{}`.
const CONSTRUCTOR: &str = "Object.assign(function Object(){},{prototype:OP})";

fn has(key: &str) -> String {
    format!("({key} in OP?hasOwn(r,{key}):{key} in r)")
}

/// Gives the output an own key, whatever its prototype has under that name.
fn set(key: &str, value: &str) -> String {
    format!("if({key} in OP)put(o,{key},{value});else o[{key}]={value};")
}

fn is_needed(property: &Property) -> bool {
    property.required && property.default.is_none()
}

/// A further condition, that no member has failed.
fn while_valid(body: &Body) -> &'static str {
    if body.failure == Failure::Located { "&&e===undefined" } else { "" }
}

fn append_defaults(body: &mut Body, rules: &ObjectRules) {
    for (number, (key, property)) in rules.properties.iter().enumerate() {
        if property.default.is_some() {
            emit!(body, "if(!h{number}){{{}}}", set(&literal(key), &format!("x{number}")));
        }
    }
}

impl Generator<'_> {
    pub(super) fn object(&mut self, body: &mut Body, id: NodeId, rules: &ObjectRules) -> Option<()> {
        let fail = body.fail;
        let skip = if self.graph[id].types == Types::OBJECT { fail } else { "break object;" };
        emit!(body, r#"object:{{if(typeof v!=="object"||v===null){skip}"#);
        // Any look-up tells the engine the shape, so that `proto` costs nothing.
        emit!(body, "let r=v;if(MARK in v||proto(v)!==OP||isArray(v)){{if(!isRecord(v)){skip}r=flatten(v)}}");
        let is_rewritten = self.acts(id)
            && rules.key_rules.is_empty()
            && rules.properties.len() <= MOST_REWRITTEN_KEYS
            && !matches!(rules.undeclared, Undeclared::Match(node) if self.acts(node));
        let is_open = matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Keep);
        // A named key counts even if it is not enumerable, but a loop or a copy would miss it. The loops that only
        // look for undeclared keys or rewrite the object allow for that in the case of a declared key.
        let tests_keys = !rules.key_rules.is_empty() || rules.names.is_some();
        let misses_declared = tests_keys || self.acts(id) && !is_rewritten;
        let misses_undeclared = tests_keys || self.acts(id) || !is_open;
        let names_undeclared = self.facts.shares_outputs
            || !rules.also_required.is_empty()
            || !rules.dependent_required.is_empty()
            || !rules.dependent_schemas.is_empty();
        if rules.size != Count::ANY
            || misses_declared && !rules.properties.is_empty()
            || misses_undeclared && names_undeclared
        {
            emit!(body, "if(hidesKeys(r))bail();");
        }
        self.properties(body, rules, is_rewritten)?;
        self.presence(body, rules);

        if rules.size != Count::ANY {
            // What `Object.prototype` has been given is counted too.
            emit!(body, "{{let n=0;for(const k in r)n++;for(const k in OP)bail();");
            emit!(body, "if(!{}){fail}}}", all(within(rules.size, "n")));
        }
        let is_map = rules.properties.is_empty() && !is_open;
        if is_map || !rules.key_rules.is_empty() || rules.names.is_some() {
            self.members(body, rules, is_rewritten);
        } else if is_rewritten && rules.undeclared == Undeclared::Strip {
            self.strip_in_order(body, id, rules);
        } else if !is_open {
            self.look_for_undeclared(body, rules);
            emit!(body, "if(u){{");
            self.members(body, rules, is_rewritten);
            emit!(body, "}}");
        }
        if is_rewritten {
            self.rewrite(body, id, rules);
        }
        emit!(body, "}}");
        Some(())
    }

    /// Checks the declared keys, and leaves in `m` how many of them the object has. For key number 2, `x2` has the
    /// value, and `h2` says whether it is there unless it must be.
    fn properties(&mut self, body: &mut Body, rules: &ObjectRules, is_rewritten: bool) -> Option<()> {
        let needed = rules.properties.values().filter(|it| is_needed(it)).count();
        emit!(body, "let m={needed}{};", if is_rewritten { ",c=false" } else { "" });
        for (number, (key, property)) in rules.properties.iter().enumerate() {
            let (key, value) = (&literal(key), &format!("x{number}"));
            let store =
                &if is_rewritten { format!("{value}=y;c=true;") } else { format!("{COPY}{}", set(key, "y")) };
            let place = if is_needed(property) { Place::Required } else { Place::Single };
            let part = Part { node: property.node, value, key, store, place };
            // A variable for each key would make the frame of a very large object's function overflow the stack.
            emit!(
                body,
                "{}let {value}={key} in OP?own(r,{key}):r[{key}];",
                if is_rewritten { "" } else { "{" }
            );
            if !is_needed(property) {
                emit!(body, "const h{number}={value}!==undefined||{};if(h{number}){{m++;", has(key));
            } else if self.graph.kinds(property.node).overlaps(Types::FOREIGN) {
                // Only such a node could take the `undefined` of an absent key.
                emit!(body, "if({value}===undefined&&!{}){}else{{", has(key), self.miss(body, part));
            } else {
                emit!(body, "{{");
            }
            self.part(body, part);
            emit!(body, "}}");
            if let Some(default) = &property.default {
                emit!(body, "else");
                self.fill(body, property.node, default, key, store)?;
            }
            if !is_rewritten {
                emit!(body, "}}");
            }
        }
        Some(())
    }

    /// Leaves in `u` whether the object may have an undeclared key. Counting the keys would not tell, since a
    /// declared one that is not enumerable would make up for it.
    fn look_for_undeclared(&mut self, body: &mut Body, rules: &ObjectRules) {
        let keys: Vec<_> = rules.properties.keys().map(literal).collect();
        let is_declared = if keys.len() <= MOST_COMPARED_KEYS {
            any(keys.iter().map(|key| format!("k==={key}")).collect())
        } else {
            // Keys mostly come in their declared order, so that the one at `j` is tried before the map is.
            let list = self.constant(format!("[{}]", keys.join(",")));
            let next = self.constant(format!("new Map({list}.map((k,j)=>[k,j+1]))"));
            format!("(j<{}&&k==={list}[j]?++j:j={next}.get(k))", keys.len())
        };
        emit!(body, "let u=false,j=0;for(const k in r)if(!{is_declared}){{u=true;break}}");
    }

    /// Looks for keys to strip. If the declared keys are in their declared order, as they mostly are, it also writes
    /// the output, which then needs no second loop.
    fn strip_in_order(&mut self, body: &mut Body, id: NodeId, rules: &ObjectRules) {
        emit!(body, "let j=0,n=0;for(const k in r){{");
        for (number, key) in rules.properties.keys().map(literal).enumerate() {
            emit!(body, "if(k==={key}){{if(j<={number})n++;j={number}}}else");
        }
        emit!(body, "{{c=true;if(--fuel<0)bail()}}}}");
        emit!(body, "if(c&&n===m{}){{c=false;o=new {};", while_valid(body), self.constructor(id));
        for (number, (key, property)) in rules.properties.iter().enumerate() {
            let store = set(&literal(key), &format!("x{number}"));
            if is_needed(property) {
                emit!(body, "{store}");
            } else {
                emit!(body, "if(h{number}){{{store}}}");
            }
        }
        append_defaults(body, rules);
        emit!(body, "}}");
    }

    fn constructor(&mut self, id: NodeId) -> String {
        self.constant(format!("/*{}*/{CONSTRUCTOR}", id.index()))
    }

    /// Writes the output from the members' variables, if anything has changed.
    fn rewrite(&mut self, body: &mut Body, id: NodeId, rules: &ObjectRules) {
        emit!(
            body,
            "if(c{}){{o=new {};for(const k in r)switch(k){{",
            while_valid(body),
            self.constructor(id)
        );
        for (number, key) in rules.properties.keys().map(literal).enumerate() {
            emit!(body, "case {key}:m--;{}break;", set(&key, &format!("x{number}")));
        }
        if matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Keep | Undeclared::Match(_)) {
            emit!(body, "default:if((fuel-=8)<0)bail();if(HAS.call(r,k))put(o,k,r[k]);");
        } else {
            emit!(body, "default:if(--fuel<0)bail();");
        }
        // The loop has then missed a key that is not enumerable, or met one that is inherited.
        emit!(body, "}}if(m!==0)bail();");
        append_defaults(body, rules);
        emit!(body, "}}");
    }

    fn presence(&mut self, body: &mut Body, rules: &ObjectRules) {
        let have = |keys: &[callpact::json::Text]| all(keys.iter().map(|key| has(&literal(key))).collect());
        if !rules.also_required.is_empty() {
            emit!(body, "if(!{}){}", have(&rules.also_required), body.fail);
        }
        for (cause, keys) in &rules.dependent_required {
            emit!(body, "if({}&&!{}){}", has(&literal(cause)), have(keys), body.fail);
        }
        for (cause, node) in &rules.dependent_schemas {
            emit!(body, "if({}&&!{}){}", has(&literal(cause)), self.test(*node, "v", "d"), body.fail);
        }
    }

    /// Runs `names`, the key rules and the undeclared-key policy on each member.
    fn members(&mut self, body: &mut Body, rules: &ObjectRules, is_rewritten: bool) {
        // A member that two rules look at may have the same fault twice, which only the interpreter can tell.
        let is_shared = rules.key_rules.len() + usize::from(!rules.properties.is_empty()) > 1;
        let failure = body.failure;
        let store = &format!("{COPY}put(o,k,y);");
        let member = |node| Part { node, value: "x", key: "k", store, place: Place::InLoop };
        emit!(body, "for(const k in r){{if(--fuel<0)bail();if(!HAS.call(r,k))continue;");
        if let Some(names) = rules.names {
            emit!(body, "if(!{}){}", self.test(names, "k", "d+1"), body.fail);
        }
        let declared: Vec<Value> = rules.properties.keys().map(Value::from).collect();
        emit!(body, "let declared={};", self.one_of(declared.iter().collect(), "k"));
        body.failure = if is_shared { Failure::Quiet } else { failure };
        for rule in &rules.key_rules {
            emit!(body, "if({}){{declared=true;const x=r[k];", self.test(rule.key, "k", "d+1"));
            self.part(body, member(rule.value));
            emit!(body, "}}");
        }
        body.failure = failure;
        emit!(body, "if(!declared){{");
        match rules.undeclared {
            Undeclared::Unstated | Undeclared::Keep => {}
            Undeclared::Strip if is_rewritten => emit!(body, "c=true;"),
            Undeclared::Strip => emit!(body, "{COPY}delete o[k];"),
            Undeclared::Closed | Undeclared::Reject | Undeclared::Match(NodeId::NEVER) => match failure {
                Failure::Quiet => emit!(body, "{}", body.fail),
                Failure::Located => {
                    let site = self.site(Site::Node(NodeId::NEVER));
                    emit!(body, "e=miss(e,{site},k,UNDECLARED);if(left<=0)break parts;");
                }
            },
            Undeclared::Match(node) => {
                emit!(body, "const x=r[k];");
                self.part(body, member(node));
            }
        }
        emit!(body, "}}}}");
    }
}
