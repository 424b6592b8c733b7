//! The hot tier: JavaScript that is generated from a schema.
//!
//! It gives the output of a valid value, and hands any other to the interpreter. Inside it a failure
//! is exact, so that unions and negations can rely on it; where it cannot be sure it calls `bail`, which
//! ends the run. What the schema's author wrote enters the code only as JSON literals. `hot.ts` has the
//! helpers that it calls.

mod array;
mod logic;
mod object;
mod scalar;

use std::fmt::Write;

use callpact::Schema;
use callpact::json::MAX_DEPTH;
use callpact::schema::{Fill, Graph, Node, NodeId, Step, Types, Union};

use crate::js::callback::{Callback, CallbackRole};
use crate::js::numbers::BigNumbers;
use crate::js::{symbols, tape};

/// How many items, members and shared nodes one run may visit. A value or a schema that shares its parts
/// can ask for far more, which the interpreter does in linear time.
const FUEL: u32 = 1 << 24;
/// What a call of the core or of a callback counts as.
const CALL_COST: u32 = 100;
/// How many forks a run takes before it remembers their outcomes, where they lead to callbacks and where not.
const FORKS_BEFORE_MEMO: (u32, u32) = (32, 4096);
const HELPERS: &str = "F,MARK,begin,interpret,bail,isRecord,flatten,own,plain,put,count,\
    distinct,ask,allowsText,allowsNumber,test,call,assemble,recall";

/// Appends a line of code.
macro_rules! emit {
    ($body:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        _ = writeln!($body.code, $($format)*);
    }};
}
use emit;

/// The body of a function of the helpers that returns the hot tier; nothing if only the interpreter will do.
pub fn generate(schema: &Schema) -> Option<String> {
    (!symbols::occur_in(schema.graph())).then(|| Generator::new(schema).program())?
}

struct Generator<'a> {
    graph: &'a Graph,
    depth: usize,
    /// For each node, whether it leads to a callback, which needs a path and may run only once.
    calls: Vec<bool>,
    /// For each node, whether it calls or converts. Its function gives the output or `F`, not a boolean.
    acts: Vec<bool>,
    /// For each node, how many places lead to it.
    uses: Vec<u32>,
    constants: Vec<String>,
    waiting: Vec<NodeId>,
    queued: Vec<bool>,
}

/// The function of one node. It has the value in `v` and its depth in `d`; one that acts has the output
/// so far in `o`, and the path in `p`.
struct Body {
    code: String,
    /// The statement that fails.
    fail: &'static str,
}

impl<'a> Generator<'a> {
    fn new(schema: &'a Schema) -> Self {
        let graph = schema.graph();
        let (mut uses, mut parents) = (vec![0; graph.size()], vec![Vec::new(); graph.size()]);
        uses[graph.root().index()] = 1;
        let mut waiting = Vec::new();
        for id in graph.reachable(graph.root()) {
            for child in graph[id].children() {
                // An alias is skipped, so that all its uses are its target's.
                uses[graph.resolve(child).index()] +=
                    u32::from(graph[id].alias_of().is_none() || id == graph.root());
                parents[child.index()].push(id);
            }
            waiting.extend(has_callback(&graph[id]).then_some(id));
        }
        let mut calls = vec![false; graph.size()];
        while let Some(id) = waiting.pop() {
            calls[id.index()] = true;
            waiting.append(&mut parents[id.index()]);
        }
        let acts = graph
            .reaching(Node::converts)
            .iter()
            .zip(&calls)
            .map(|(converts, calls)| converts | calls)
            .collect();
        let (depth, queued) = (schema.limits().depth.min(MAX_DEPTH), vec![false; graph.size()]);
        Self { graph, depth, calls, acts, uses, constants: Vec::new(), waiting, queued }
    }

    fn program(mut self) -> Option<String> {
        let root = self.graph.root();
        let run = if self.acts(root) {
            self.output(root, "v", "0")
        } else {
            format!("{}?v:F", self.test(root, "v", "0"))
        };
        let mut functions = String::new();
        while let Some(id) = self.waiting.pop() {
            functions += &self.function(id)?;
        }
        let mut code = format!(
            "\"use strict\";const{{{HELPERS}}}=helpers,OP=Object.prototype,proto=Object.getPrototypeOf,\
             isArray=Array.isArray,{{hasOwn,is}}=Object,{{isFinite,isInteger,isSafeInteger}}=Number;var fuel=0,forks=0,memo;\n"
        );
        for (number, constant) in self.constants.iter().enumerate() {
            _ = writeln!(code, "const c{number}={constant};");
        }
        let refuel = if functions.contains("fuel") || run.contains("fuel") {
            format!("fuel={FUEL};")
        } else {
            String::new()
        };
        let forget = if functions.contains("++forks") { "forks=0;memo=undefined;" } else { "" };
        let path = if self.calls[root.index()] { "begin()" } else { "undefined" };
        Some(format!(
            "{code}{functions}return function(v,quiet){{{refuel}{forget}const p={path};\
             try{{const o={run};if(o!==F||quiet)return o}}catch{{}}return interpret(v,p)}}"
        ))
    }

    fn acts(&self, id: NodeId) -> bool {
        self.acts[id.index()]
    }

    fn constant(&mut self, expression: String) -> String {
        self.constants.push(expression);
        format!("c{}", self.constants.len() - 1)
    }

    fn function_name(&mut self, id: NodeId) -> String {
        if !std::mem::replace(&mut self.queued[id.index()], true) {
            self.waiting.push(id);
        }
        format!("n{}", id.index())
    }

    /// Whether `value` satisfies a node that does not act.
    fn test(&mut self, id: NodeId, value: &str, depth: &str) -> String {
        let target = self.graph.resolve(id);
        if is_leaf(&self.graph[id]) {
            return self.scalar(id, value);
        }
        // A leaf behind an alias still meets the limit on depth.
        let id = if is_leaf(&self.graph[target]) { id } else { target };
        format!("{}({value},{depth})", self.function_name(id))
    }

    /// The output for `value`, or `F`.
    fn output(&mut self, id: NodeId, value: &str, depth: &str) -> String {
        if !self.acts(id) {
            return format!("({}?{value}:F)", self.test(id, value, depth));
        }
        format!("{}({value},{depth},p)", self.function_name(self.graph.resolve(id)))
    }

    /// Checks the member or item `value` under `key`, and runs `store` with its output in `y` if that differs.
    fn part(&mut self, body: &mut Body, id: NodeId, value: &str, key: &str, store: &str) {
        if !self.acts(id) {
            return emit!(body, "if(!{}){}", self.test(id, value, "d+1"), body.fail);
        }
        let output = self.output(id, value, "d+1");
        self.keyed(
            body,
            self.calls[id.index()],
            key,
            &format!("const y={output};"),
            &format!("if(!is(y,{value})){{{store}}}"),
        );
    }

    /// Runs `store` with the output for an absent member or item in `y`.
    fn fill(&mut self, body: &mut Body, id: NodeId, default: &Fill, key: &str, store: &str) -> Option<()> {
        let (made, is_factory) = match default {
            Fill::Value(value) => {
                // A default that JavaScript cannot hold is left to the interpreter to refuse.
                let made = match tape::of_value(value.clone(), BigNumbers::Refuse) {
                    Ok(tape) if value.as_array().is_some() || value.as_object().is_some() => {
                        format!("assemble({})", literal(&tape))
                    }
                    Ok(_) => value.to_string(),
                    Err(_) => "bail()".into(),
                };
                (made, false)
            }
            Fill::Factory(host) => (format!("call({},null,p)", Callback::of(&**host)?.key), true),
        };
        let work = format!("const z={made},y=z===F?F:{};", self.output(id, "z", "d+1"));
        self.keyed(body, is_factory || self.calls[id.index()], key, &work, store);
        Some(())
    }

    fn keyed(&self, body: &mut Body, needs_path: bool, key: &str, work: &str, store: &str) {
        let (enter, leave) =
            if needs_path { (format!("p.push({key});"), "p.pop();") } else { (String::new(), "") };
        emit!(body, "{{{enter}{work}{leave}if(y===F){}{store}}}", body.fail);
    }

    fn function(&mut self, id: NodeId) -> Option<String> {
        let (node, acts) = (&self.graph[id], self.acts(id));
        let (parameters, fail, pass) =
            if acts { ("v,d,p", "return F;", "return o") } else { ("v,d", "return false;", "return true") };
        let (number, mut code) = (id.index(), String::new());
        _ = writeln!(code, "function n{number}({parameters}){{");
        if self.forks_into_itself(id) {
            let free = if self.calls[number] { FORKS_BEFORE_MEMO.0 } else { FORKS_BEFORE_MEMO.1 };
            _ = writeln!(
                code,
                "return ++forks<{free}?m{number}({parameters}):recall(memo??=new WeakMap,m{number},{parameters})}}\n\
                 function m{number}({parameters}){{"
            );
        }
        let mut body = Body { code, fail };
        let is_supported = self.is_supported(node);
        let calls_out = node.steps.iter().any(|step| !matches!(step, Step::Pipe(_)));
        if calls_out || !is_supported {
            emit!(body, "if((fuel-={CALL_COST})<0)bail();");
        } else if self.uses[id.index()] > 1 {
            emit!(body, "if(--fuel<0)bail();");
        }
        if !is_supported {
            let verdict = if acts { "" } else { "!==F" };
            emit!(body, "return ask({},v,d){verdict}}}", id.index());
            return (!self.calls[id.index()]).then_some(body.code);
        }
        emit!(body, "if(d>={})bail();{}", self.depth, if acts { "let o=v,w;" } else { "" });
        // The block for objects tests for one in a way that the engine can fold into its loads.
        if node.types != Types::OBJECT || node.object.is_none() || node.values.is_some() {
            emit!(body, "if(!{}){fail}", self.scalar(id, "v"));
        }
        if let Some(rules) = &node.array {
            self.array(&mut body, id, rules)?;
        }
        if let Some(rules) = &node.object {
            self.object(&mut body, node, rules)?;
        }
        if let Some(logic) = &node.logic {
            self.logic(&mut body, logic);
        }
        for (position, step) in node.steps.iter().enumerate() {
            self.step(&mut body, step, (id, position), if acts { "o" } else { "v" })?;
        }
        emit!(body, "{pass}}}");
        Some(body.code)
    }

    /// Whether several of its parts may walk one value and lead back to it, which doubles the work at each level.
    fn forks_into_itself(&self, id: NodeId) -> bool {
        let graph = self.graph;
        let Some(logic) = &graph[id].logic else { return false };
        let overlap = |parts: &[NodeId]| {
            [Types::OBJECT, Types::ARRAY]
                .into_iter()
                .any(|kind| parts.iter().filter(|&&it| graph.kinds(it).overlaps(kind)).count() > 1)
        };
        let is_open = |union: &Union| match union.tag(graph) {
            Some(tag) => overlap(&tag.when_absent) || tag.literals.iter().any(|it| overlap(tag.select(it))),
            None => overlap(union),
        };
        (logic.unions().any(is_open) || overlap(&logic.conjuncts().collect::<Vec<_>>()))
            && graph.reachable(id).into_iter().any(|inner| graph[inner].children().contains(&id))
    }

    fn step(
        &mut self,
        body: &mut Body,
        step: &Step,
        (id, position): (NodeId, usize),
        value: &str,
    ) -> Option<()> {
        match step {
            Step::Pipe(next) => self.in_place(body, *next, value),
            Step::Host(host) => match Callback::of(&**host)? {
                Callback { key, role: CallbackRole::Test, .. } => {
                    emit!(body, "if(!{}({value})){}", self.constant(format!("test({key})")), body.fail);
                }
                Callback { key, .. } => emit!(body, "if((o=call({key},o,p))===F)return F;"),
            },
            Step::Convert(_) => emit!(body, "if((o=ask({},o,d,{position}))===F)return F;", id.index()),
        }
        Some(())
    }

    /// Runs a node on `value`, which is the function's own value or its output so far.
    fn in_place(&mut self, body: &mut Body, id: NodeId, value: &str) {
        if self.acts(id) {
            emit!(body, "if((o={})===F)return F;", self.output(id, value, "d"));
        } else {
            emit!(body, "if(!{}){}", self.test(id, value, "d"), body.fail);
        }
    }

    /// False where the interpreter must run the node: for `unevaluated*`, for literals with parts, and
    /// where the outputs of several parts must be pooled or one is thrown away.
    fn is_supported(&self, node: &Node) -> bool {
        let mut only_tested = Vec::new();
        let mut givers = 0;
        let any_acts = |ids: &mut dyn Iterator<Item = NodeId>| {
            usize::from(Iterator::any(&mut { ids }, |id| self.acts(id)))
        };
        if let Some(rules) = &node.array {
            let items =
                rules.prefix.iter().map(|it| it.node).chain(rules.rest).chain(rules.suffix.iter().copied());
            givers = any_acts(&mut { items });
            only_tested.extend(rules.contains.as_ref().map(|contains| contains.node));
        }
        if let Some(rules) = &node.object {
            only_tested.extend(rules.dependent_schemas.iter().map(|(_, node)| *node).chain(rules.names));
            only_tested.extend(rules.key_rules.iter().map(|rule| rule.key));
            if rules.key_rules.len() + usize::from(!rules.properties.is_empty()) > 1 {
                only_tested.extend(rules.key_rules.iter().map(|rule| rule.value));
            }
            let bare = Node { object: Some(rules.clone()), ..Node::default() };
            givers |= any_acts(&mut bare.children().into_iter());
        }
        givers |= usize::from(Node { steps: Vec::new(), logic: None, ..node.clone() }.converts());
        if let Some(logic) = &node.logic {
            givers += logic.conjuncts().filter(|&part| self.acts(part)).count();
            givers += logic.any_of.as_ref().map_or(0, |union| any_acts(&mut union.iter().copied()));
            only_tested.extend(logic.one_of.iter().flat_map(|union| union.iter()).chain(&logic.not));
            only_tested.extend(logic.condition.iter().flat_map(|it| [it.test, it.then, it.otherwise]));
        }
        givers <= 1
            && !only_tested.into_iter().any(|id| self.acts(id))
            && node.array.as_ref().is_none_or(|rules| rules.unevaluated.is_none())
            && node.object.as_ref().is_none_or(|rules| rules.unevaluated.is_none())
            && node.values.iter().flat_map(|values| values.iter()).all(scalar::is_comparable)
    }
}

fn is_leaf(node: &Node) -> bool {
    node.logic.is_none()
        && node.object.is_none()
        && node.array.is_none()
        && node.steps.is_empty()
        && node.values.iter().flat_map(|values| values.iter()).all(scalar::is_comparable)
}

fn has_callback(node: &Node) -> bool {
    let is_callback = |step: &Step| matches!(step, Step::Host(_)) && Callback::test_in(step).is_none();
    node.steps.iter().any(is_callback) || crate::js::sides::has_factory(node)
}

/// Text as a string literal.
fn literal(text: &str) -> String {
    callpact::Value::from(text).to_string()
}
