//! The proxy's handling of messages, with no transport.

mod aliases;
mod calls;
mod lists;
mod options;
mod versions;

use std::time::Instant;

use callpact::Value;
use callpact_mcp::{Action, Options, Proxy};

const TOOLS: &str = r#"[
    {"name":"edit","inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string","format":"uuid"},"dryRun":{"type":"boolean","default":false}}}},
    {"name":"read","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"paths":{"type":"array"},"head":{"type":"integer"}}}},
    {"name":"find.all","annotations":{"destructiveHint":false},"inputSchema":{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"additionalProperties":false}},
    {"name":"broken","inputSchema":{"type":"object","properties":{"a":{"$ref":"elsewhere.json"}}}},
    {"name":"impossible","inputSchema":{"type":"object","required":["a"],"properties":{"a":{"type":"integer","minimum":2,"maximum":1}}}}
]"#;

/// What one step caused, as text.
#[derive(Debug, Default, PartialEq)]
struct Effects {
    server: Vec<String>,
    client: Vec<String>,
    log: Vec<String>,
}

impl Effects {
    fn of(actions: Vec<Action>) -> Self {
        let mut effects = Self::default();
        for action in actions {
            match action {
                Action::ToServer(line) => effects.server.push(String::from_utf8(line).unwrap()),
                Action::ToClient(line) => effects.client.push(String::from_utf8(line).unwrap()),
                Action::Log(text) => effects.log.push(text),
                Action::Record(_) => panic!("nothing is recorded unless that is asked for"),
            }
        }
        effects
    }

    /// The one message, which went to the server.
    #[track_caller]
    fn sent(&self) -> Value {
        assert_eq!((self.server.len(), self.client.len()), (1, 0), "{self:?}");
        self.server[0].parse().unwrap()
    }

    /// The one message, which went to the client.
    #[track_caller]
    fn answered(&self) -> Value {
        assert_eq!((self.server.len(), self.client.len()), (0, 1), "{self:?}");
        self.client[0].parse().unwrap()
    }

    /// The text of the error result that the client got.
    #[track_caller]
    fn refusal(&self) -> String {
        let result = &self.answered()["result"];
        assert_eq!(result["isError"], true.into());
        result["content"][0]["text"].as_str().unwrap().into()
    }
}

struct Wiretap {
    proxy: Proxy,
    now: Instant,
}

impl Wiretap {
    fn new(options: Options) -> Self {
        Self { proxy: Proxy::new(options), now: Instant::now() }
    }

    /// One whose client has listed `TOOLS`.
    fn listed() -> Self {
        let mut tap = Self::new(Options::default());
        tap.list(TOOLS);
        tap
    }

    fn client(&mut self, line: &str) -> Effects {
        Effects::of(self.proxy.from_client(line.into(), self.now))
    }

    fn server(&mut self, line: &str) -> Effects {
        Effects::of(self.proxy.from_server(line.into(), self.now))
    }

    fn answer(&mut self, id: &Value, result: &str) -> Effects {
        self.server(&format!(r#"{{"result":{result},"jsonrpc":"2.0","id":{id}}}"#))
    }

    fn list(&mut self, tools: &str) -> Effects {
        self.client(r#"{"jsonrpc":"2.0","id":"list","method":"tools/list"}"#);
        self.answer(&"list".into(), &format!(r#"{{"tools":{tools}}}"#))
    }

    fn call(&mut self, name: &str, arguments: &str) -> Effects {
        self.client(&call(1, name, arguments))
    }

    /// The arguments that the server gets for a call.
    #[track_caller]
    fn forwards(&mut self, name: &str, arguments: &str) -> String {
        self.call(name, arguments).sent()["params"]["arguments"].to_string()
    }
}

fn call(id: u32, name: &str, arguments: &str) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{name}","arguments":{arguments}}}}}"#
    )
}
