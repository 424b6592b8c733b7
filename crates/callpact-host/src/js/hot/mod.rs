//! The hot tier: JavaScript that is generated from a schema.
//!
//! It gives the output of a valid value. Inside it a failure is exact, so that unions and negations can rely
//! on it; where it cannot be sure it calls `bail`, which ends the run and leaves the value to the interpreter.
//! What the schema's author wrote enters the code only as JSON literals. `hot.ts` has the helpers that it calls.
//!
//! The code says where a value fails, and the interpreter says why. A function that *locates* goes on past a
//! member or an item that fails, and leaves the chain of them in `found` as it returns its own failure. If it
//! fails for any other reason it leaves nothing, and its whole value is then the place of the failure. Wherever a
//! part is allowed to fail, as in most unions, the functions do not locate. `findings.ts` turns the chain into
//! errors, with the words that [`explain`] gets from the interpreter.

mod array;
mod explain;
mod facts;
mod logic;
mod object;
mod scalar;
mod signature;
mod sites;
mod text;

use std::fmt::Write;

use callpact::json::MAX_DEPTH;
use callpact::schema::{Fill, Graph, NodeId, Step, Types};
use callpact::{Schema, Value};

use self::facts::{Facts, has_callback, is_leaf};
use self::sites::Site;
use crate::js::callback::{Callback, CallbackRole};
use crate::js::numbers::BigNumbers;
use crate::js::symbols;

pub use explain::{Question, explain, key_in_path};

/// How many items, members and shared nodes one run may visit. A value or a schema that shares its parts
/// can ask for far more, which the interpreter does in linear time.
const FUEL: u32 = 1 << 24;
/// What a call of the core or of a callback counts as.
const CALL_COST: u32 = 100;
/// How many forks a run takes before it remembers their outcomes, where they lead to callbacks and where not.
const FORKS_BEFORE_MEMO: (u32, u32) = (32, 4096);
const HELPERS: &str = "F,MARK,MISSING,UNDECLARED,Finding,Trail,reporter,interpret,bail,isRecord,flatten,hidesKeys,\
    own,plain,put,count,hasSurrogate,distinct,ask,allowsText,allowsNumber,callback,Context,replyOf,called,recall";
/// What the code takes from JavaScript itself, and the state of a run. `left` counts down the errors that are wanted.
const PRELUDE: &str = "OP=Object.prototype,HAS=OP.hasOwnProperty,proto=Object.getPrototypeOf,isArray=Array.isArray,\
    {hasOwn,is}=Object,{isFinite,isInteger,isSafeInteger}=Number;var fuel=0,forks=0,memo,found,left;";

/// Appends a line of code.
macro_rules! emit {
    ($body:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        _ = writeln!($body.code, $($format)*);
    }};
}
use emit;

/// The body of a function of the helpers that returns the hot tier; nothing if only the interpreter will do.
///
/// The tier gives `F` for a value that fails, or its errors if it `reports`.
pub fn generate(schema: &Schema, reports: bool) -> Option<String> {
    let graph = schema.graph();
    let is_known = !symbols::occur_in(graph) && graph.ids().all(|id| graph[id].converter().is_none());
    is_known.then(|| Generator::new(schema).program(reports))?
}

struct Generator<'a> {
    graph: &'a Graph,
    depth: usize,
    most_errors: usize,
    facts: Facts,
    constants: Vec<String>,
    /// The functions that are still to be written.
    waiting: Vec<(NodeId, Failure)>,
    queued: Vec<[bool; 2]>,
    /// The places in the code at which a failure is noted.
    sites: Vec<Site>,
    /// For the node of a site, the code that tries each branch of its union on an object.
    rivals: Vec<Option<String>>,
}

/// What a function tells of a value that fails.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Failure {
    /// Only that it fails.
    Quiet,
    /// Also which of its members or items do, if that is the reason.
    Located,
}

/// The function of one node. It has the value in `v` and its depth in `d`; one that acts has the output
/// so far in `o`, and the path in `p`. One that locates has the parts that have failed so far in `e`.
struct Body {
    code: String,
    /// The statement that fails.
    fail: &'static str,
    failure: Failure,
    /// Whether its node leads to a callback.
    calls: bool,
}

/// A member or an item, as the code has it.
#[derive(Clone, Copy)]
struct Part<'p> {
    node: NodeId,
    value: &'p str,
    key: &'p str,
    /// What runs with its output in `y`, if that differs from the value.
    store: &'p str,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// A member that has been read without asking whether it is there.
    Required,
    /// One of a fixed number of parts.
    Single,
    /// One of any number of parts.
    InLoop,
}

impl<'a> Generator<'a> {
    fn new(schema: &'a Schema) -> Self {
        let graph = schema.graph();
        Self {
            graph,
            depth: schema.limits().depth.min(MAX_DEPTH),
            most_errors: schema.limits().errors.max(1),
            facts: Facts::of(graph),
            constants: Vec::new(),
            waiting: Vec::new(),
            queued: vec![[false; 2]; graph.size()],
            sites: Vec::new(),
            rivals: vec![None; graph.size()],
        }
    }

    fn program(mut self, reports: bool) -> Option<String> {
        let root = self.graph.root();
        let failure = if reports { Failure::Located } else { Failure::Quiet };
        if reports {
            self.site(Site::Node(root));
        }
        let run = self.output(root, "v", "0", "p", failure);
        let mut functions = String::new();
        while let Some((id, failure)) = self.waiting.pop() {
            functions += &self.function(id, failure)?;
        }
        let mut start = String::new();
        if functions.contains("fuel") || run.contains("fuel") {
            _ = write!(start, "fuel={FUEL};");
        }
        if functions.contains("++forks") {
            start += "forks=0;memo=undefined;";
        }
        let path = if self.facts.calls[root.index()] { "new Trail" } else { "undefined" };
        let (end, last) = if reports {
            functions += &self.reporting();
            start += "found=undefined;";
            ("if(o!==F)return o;errors=refuse(v,p)", "return R.worded(errors,v)")
        } else {
            ("return o", "")
        };
        let mut code = format!("\"use strict\";const{{{HELPERS}}}=helpers,{PRELUDE}\n");
        for (number, constant) in self.constants.iter().enumerate() {
            _ = writeln!(code, "const c{number}={constant};");
        }
        Some(format!(
            "{code}{functions}return function(v){{{start}const p={path};let errors;\
             try{{const o={run};{end}}}catch{{left={};return interpret(v,p)}}{last}}}",
            self.most_errors
        ))
    }

    fn acts(&self, id: NodeId) -> bool {
        self.facts.acts[id.index()]
    }

    fn constant(&mut self, expression: String) -> String {
        // A repeat does no harm, so that only the start of a long list is searched.
        let number = self.constants.iter().take(64).position(|it| *it == expression).unwrap_or_else(|| {
            self.constants.push(expression);
            self.constants.len() - 1
        });
        format!("c{number}")
    }

    fn function_name(&mut self, id: NodeId, failure: Failure) -> String {
        if !std::mem::replace(&mut self.queued[id.index()][failure as usize], true) {
            self.waiting.push((id, failure));
        }
        format!("{}{}", if failure == Failure::Quiet { 'n' } else { 'l' }, id.index())
    }

    /// Whether `value` satisfies a node that does not act.
    fn test(&mut self, id: NodeId, value: &str, depth: &str) -> String {
        self.verdict(id, value, depth, Failure::Quiet)
    }

    /// The same, from a function that may locate.
    fn verdict(&mut self, id: NodeId, value: &str, depth: &str, failure: Failure) -> String {
        let target = self.graph.resolve(id);
        if is_leaf(&self.graph[id]) {
            return self.scalar(id, value);
        }
        // A leaf behind an alias still meets the limit on depth.
        let id = if is_leaf(&self.graph[target]) { id } else { target };
        format!("{}({value},{depth})", self.function_name(id, failure))
    }

    /// The output for `value`, or `F`.
    fn output(&mut self, id: NodeId, value: &str, depth: &str, path: &str, failure: Failure) -> String {
        if !self.acts(id) {
            return format!("({}?{value}:F)", self.verdict(id, value, depth, failure));
        }
        let path = if self.facts.calls[id.index()] { path } else { "undefined" };
        format!("{}({value},{depth},{path})", self.function_name(self.graph.resolve(id), failure))
    }

    /// Checks a member or an item.
    fn part(&mut self, body: &mut Body, part: Part) {
        let Part { node, value, key, store, .. } = part;
        let miss = self.miss(body, part);
        if let Some(is_unchanged) = self.plain_branches(node, value) {
            emit!(body, "if(!{is_unchanged})");
        }
        if self.acts(node) {
            let output = self.output(node, value, "d+1", &format!("new Trail(p,{key})"), body.failure);
            // `Object.is` alone is a call, wherever the engine does not know the types.
            let differs = format!("y==={value}?y===0&&!is(y,{value}):y===y||{value}==={value}");
            emit!(body, "{{const y={output};if(y===F){miss}else if({differs}){{{store}}}}}");
        } else {
            emit!(body, "if(!{}){miss}", self.verdict(node, value, "d+1", body.failure));
        }
    }

    /// Runs `store` with the output for an absent member or item in `y`.
    fn fill(&mut self, body: &mut Body, id: NodeId, default: &Fill, key: &str, store: &str) -> Option<()> {
        let path = format!("new Trail(p,{key})");
        match default {
            Fill::Value(value) if BigNumbers::Refuse.is_plain(value) => {
                emit!(body, "{{const z={};", expression_of(value));
            }
            // A default that JavaScript cannot hold is left to the interpreter to refuse.
            Fill::Value(_) => emit!(body, "{{const z=bail();"),
            Fill::Factory(host) => {
                emit!(body, "{{let z;");
                self.call(body, Callback::of(&**host)?, "null", &path, "z");
            }
        }
        let mut output = self.output(id, "z", "d+1", &path, Failure::Quiet);
        if let Some(is_unchanged) = self.plain_branches(id, "z") {
            output = format!("{is_unchanged}?z:{output}");
        }
        emit!(body, "const y={output};if(y===F){}{store}}}", body.fail);
        Some(())
    }

    /// Runs a user's function on `value`, and leaves its output in `target`.
    fn call(
        &mut self,
        body: &mut Body,
        Callback { key, .. }: &Callback,
        value: &str,
        path: &str,
        target: &str,
    ) {
        // The call is written out here, and not in a helper, so that the engine can inline the function.
        let (callback, run) =
            (self.constant(format!("callback({key})")), self.constant(format!("callback({key}).run")));
        emit!(body, "{{const q={path},t=new Context(q);let a;");
        emit!(body, "try{{a={run}({value},t)}}catch(thrown){{called({key},{value},q,{{thrown}})}}");
        emit!(body, "if(({target}=called({key},{value},q,replyOf({callback},a,t)))===F){}}}", body.fail);
    }

    fn function(&mut self, id: NodeId, failure: Failure) -> Option<String> {
        let (node, acts) = (&self.graph[id], self.acts(id));
        let (parameters, fail, pass) =
            if acts { ("v,d,p", "return F;", "return o") } else { ("v,d", "return false;", "return true") };
        let (name, calls, mut code) =
            (self.function_name(id, failure), self.facts.calls[id.index()], String::new());
        _ = writeln!(code, "function {name}({parameters}){{");
        if self.forks_into_itself(id) {
            let free = if calls { FORKS_BEFORE_MEMO.0 } else { FORKS_BEFORE_MEMO.1 };
            _ = writeln!(
                code,
                "return ++forks<{free}?m{name}({parameters}):recall(memo??=new WeakMap,m{name},{parameters})}}\n\
                 function m{name}({parameters}){{"
            );
        }
        let mut body = Body { code, fail, failure, calls };
        let is_supported = self.is_supported(node);
        if has_callback(node) || !is_supported {
            emit!(body, "if((fuel-={CALL_COST})<0)bail();");
        } else if self.facts.uses[id.index()] > 1 {
            emit!(body, "if(--fuel<0)bail();");
        }
        if !is_supported {
            let verdict = if acts { "" } else { "!==F" };
            emit!(body, "return ask({},v,d){verdict}}}", id.index());
            return (!calls).then_some(body.code);
        }
        emit!(body, "if(d>={})bail();{}", self.depth, if acts { "let o=v,w;" } else { "" });
        // The block for objects tests for one in a way that the engine can fold into its loads.
        if node.types != Types::OBJECT || node.object.is_none() || node.values.is_some() {
            emit!(body, "if(!{}){fail}", self.scalar(id, "v"));
        }
        let locates = failure == Failure::Located && (node.array.is_some() || node.object.is_some());
        if locates {
            emit!(body, "let e;parts:{{");
        }
        if let Some(rules) = &node.array {
            self.array(&mut body, id, rules)?;
        }
        if let Some(rules) = &node.object {
            self.object(&mut body, id, rules)?;
        }
        if let Some(logic) = &node.logic {
            self.logic(&mut body, id, logic);
        }
        if locates {
            emit!(body, "}}if(e!==undefined){{found=e;{fail}}}");
        }
        for (position, step) in node.steps.iter().enumerate() {
            self.step(&mut body, step, (id, position), if acts { "o" } else { "v" })?;
        }
        emit!(body, "{pass}}}");
        Some(body.code)
    }

    fn step(
        &mut self,
        body: &mut Body,
        step: &Step,
        (id, position): (NodeId, usize),
        value: &str,
    ) -> Option<()> {
        match step {
            Step::Pipe(next) => self.in_place(body, *next, value, body.failure),
            Step::Host(host) => match Callback::of(&**host)? {
                Callback { key, role: CallbackRole::Test, .. } => {
                    emit!(
                        body,
                        "if(!{}({value})){}",
                        self.constant(format!("callback({key}).run")),
                        body.fail
                    );
                }
                callback => self.call(body, callback, "o", "p", "o"),
            },
            Step::Convert(morph) => {
                if let Some((is_plain, converted)) = self.quick_conversion(morph) {
                    emit!(body, r#"if(typeof o==="string"&&{is_plain})o={converted};else"#);
                }
                emit!(
                    body,
                    "if((fuel-={CALL_COST})<0)bail();else if((o=ask({},o,d,{position}))===F)return F;",
                    id.index()
                );
            }
        }
        Some(())
    }

    /// Runs a node on `value`, which is the function's own value or its output so far.
    fn in_place(&mut self, body: &mut Body, id: NodeId, value: &str, failure: Failure) {
        if self.acts(id) {
            emit!(body, "if((o={})===F)return F;", self.output(id, value, "d", "p", failure));
        } else {
            emit!(body, "if(!{}){}", self.verdict(id, value, "d", failure), body.fail);
        }
    }
}

/// Text as a string literal.
fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

/// An expression that makes a new copy of `value` each time.
fn expression_of(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(expression_of).collect::<Vec<_>>().join(",")),
        Value::Object(members) => {
            let member = |(key, member)| match key {
                // Written plainly, this key would set the prototype.
                "__proto__" => format!("[{}]:{}", literal(key), expression_of(member)),
                _ => format!("{}:{}", literal(key), expression_of(member)),
            };
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
        }
        _ => value.to_string(),
    }
}
