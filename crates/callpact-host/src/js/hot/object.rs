//! Code for the rules for objects.
//!
//! The object is read through `r`, whose prototype is `Object.prototype`. A key that the prototype lacks is
//! then its own, and the engine can prove that once for all objects of a shape.

use callpact::Value;
use callpact::schema::{Count, Node, NodeId, ObjectRules, Types, Undeclared};

use super::scalar::{all, within};
use super::{Body, Generator, emit, literal};

const COPY: &str = "if(o===v)o=plain({...r});";

fn has(key: &str) -> String {
    format!("({key} in OP?hasOwn(r,{key}):{key} in r)")
}

impl Generator<'_> {
    pub(super) fn object(&mut self, body: &mut Body, node: &Node, rules: &ObjectRules) -> Option<()> {
        let fail = body.fail;
        let skip = if node.types == Types::OBJECT { fail } else { "break object;" };
        emit!(body, r#"object:{{if(typeof v!=="object"||v===null){skip}"#);
        // Any look-up tells the engine the shape, so that `proto` costs nothing.
        emit!(body, "let r=v;if(MARK in v||proto(v)!==OP||isArray(v)){{if(!isRecord(v)){skip}r=flatten(v)}}");
        let is_closed = matches!(
            rules.undeclared,
            Undeclared::Closed | Undeclared::Reject | Undeclared::Match(NodeId::NEVER)
        );
        let mut required = 0;
        emit!(body, "let m=0;");
        for (key, property) in rules.properties.iter() {
            let name = literal(key);
            let store = if key == "__proto__" {
                format!("{COPY}put(o,{name},y);")
            } else {
                format!("{COPY}if({name} in OP)put(o,{name},y);else o[{name}]=y;")
            };
            emit!(body, "{{const x={name} in OP?own(r,{name}):r[{name}];");
            let is_needed = property.required && property.default.is_none();
            if is_needed {
                required += 1;
                // Only such a node could take the `undefined` of an absent key.
                if self.graph.kinds(property.node).overlaps(Types::FOREIGN) {
                    emit!(body, "if(x===undefined&&!{}){fail}", has(&name));
                }
                emit!(body, "{{");
            } else {
                emit!(body, "if(x!==undefined||{}){{m++;", has(&name));
            }
            self.part(body, property.node, "x", &name, &store);
            emit!(body, "}}");
            if let Some(default) = &property.default {
                emit!(body, "else");
                self.fill(body, property.node, default, &name, &store)?;
            }
            emit!(body, "}}");
        }
        self.presence(body, rules);

        let is_open = matches!(rules.undeclared, Undeclared::Unstated | Undeclared::Keep);
        let looks_at_all = !rules.key_rules.is_empty() || rules.names.is_some();
        if looks_at_all || rules.size != Count::ANY || !is_open {
            emit!(body, "let n=0;for(const k in r)n++;");
        }
        if rules.size != Count::ANY {
            // What `Object.prototype` has been given is counted too.
            emit!(body, "for(const k in OP)bail();if(!{}){fail}", all(within(rules.size, "n")));
        }
        if is_closed && !looks_at_all {
            emit!(body, "if(n!==m+{required}){{if(n!==Object.keys(r).length||n<m+{required})bail();{fail}}}");
        } else if looks_at_all || !is_open {
            emit!(body, "if({}){{", if looks_at_all { "true".into() } else { format!("n!==m+{required}") });
            self.members(body, rules);
            emit!(body, "}}");
        }
        emit!(body, "}}");
        Some(())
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
    fn members(&mut self, body: &mut Body, rules: &ObjectRules) {
        let store = format!("{COPY}put(o,k,y);");
        emit!(body, "if((fuel-=n)<0)bail();for(const k of Object.keys(r)){{");
        if let Some(names) = rules.names {
            emit!(body, "if(!{}){}", self.test(names, "k", "d+1"), body.fail);
        }
        let declared: Vec<Value> = rules.properties.keys().map(Value::from).collect();
        emit!(body, "let declared={};", self.one_of(declared.iter().collect(), "k"));
        for rule in &rules.key_rules {
            emit!(body, "if({}){{declared=true;const x=r[k];", self.test(rule.key, "k", "d+1"));
            self.part(body, rule.value, "x", "k", &store);
            emit!(body, "}}");
        }
        emit!(body, "if(!declared){{");
        match rules.undeclared {
            Undeclared::Unstated | Undeclared::Keep => {}
            Undeclared::Strip => emit!(body, "{COPY}delete o[k];"),
            Undeclared::Closed | Undeclared::Reject => emit!(body, "{}", body.fail),
            Undeclared::Match(node) => {
                emit!(body, "const x=r[k];");
                self.part(body, node, "x", "k", &store);
            }
        }
        emit!(body, "}}}}");
    }
}
