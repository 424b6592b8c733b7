//! `proxy --wrap`.

use callpact::Value;

use crate::support::{Folder, Ran, json};

const SECRET: &str = "s3cr3t";

/// A file's name, its text, and its text once wrapped.
const CLIENTS: [(&str, &str, &str); 9] = [
    (
        "claude_desktop_config.json",
        "{\n  \"mcpServers\": {\n    \"a\": {\n      \"command\": \"npx\",\n      \"args\": [\n        \"s3cr3t\"\n      ]\n    }\n  }\n}\n",
        "{\n  \"mcpServers\": {\n    \"a\": {\n      \"command\": \"P\",\n      \"args\": [\n        \"proxy\",\n        \"--\",\n        \"npx\",\n        \"s3cr3t\"\n      ]\n    }\n  }\n}\n",
    ),
    (
        ".claude.json",
        r#"{"history":["cut \ud83d"],"projects":{"/p":{"mcpServers":{"a":{"type":"http","url":"https://h.example/v1/mcp","headers":{"X-Api-Key":"s3cr3t"}}}}}}"#,
        r#"{"history":["cut \ud83d"],"projects":{"/p":{"mcpServers":{"a":{"type":"stdio","command":"P", "args":["proxy", "--undo-as", "url:http", "--url", "https://h.example/v1/mcp", "--header-from-env", "X-Api-Key=CALLPACT_HEADER_X_API_KEY"],"env":{"CALLPACT_HEADER_X_API_KEY":"s3cr3t"}}}}}}"#,
    ),
    (
        "mcp.json",
        "// mine\n{\"inputs\": [{\"id\": \"k\"}], \"servers\": {\n\t\"a\": {\n\t\t\"command\": \"${workspaceFolder}/a\", /* b */\n\t},\n},}",
        "// mine\n{\"inputs\": [{\"id\": \"k\"}], \"servers\": {\n\t\"a\": {\n\t\t\"command\": \"P\",\n\t\t\"args\": [\"proxy\", \"--undo-as\", \"no-args\", \"--\", \"${workspaceFolder}/a\"], /* b */\n\t},\n},}",
    ),
    (
        "mcp_config.json",
        r#"{"mcpServers": {"a": {"serverUrl": "http://localhost:8/mcp", "disabled": false}}}"#,
        r#"{"mcpServers": {"a": {"command": "P", "args": ["proxy", "--undo-as", "serverUrl", "--url", "http://localhost:8/mcp"], "disabled": false}}}"#,
    ),
    (
        "zed.json",
        r#"{"context_servers": {"a": {"command": {"path": "a", "args": []}}, "b": {"args": ["x",], "command": "b"}}}"#,
        r#"{"context_servers": {"a": {"command": {"path": "P", "args": ["proxy", "--", "a"]}}, "b": {"args": ["proxy", "--", "b", "x",], "command": "P"}}}"#,
    ),
    (
        "gemini.json",
        r#"{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"headers": {"Authorization": "$T"}, "httpUrl": "https://h.example/"}}}"#,
        r#"{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"env": {"CALLPACT_HEADER_AUTHORIZATION": "$T"}, "command": "P", "args": ["proxy", "--undo-as", "httpUrl", "--url", "https://h.example/", "--header-from-env", "Authorization=CALLPACT_HEADER_AUTHORIZATION"]}}}"#,
    ),
    (
        "opencode.jsonc",
        r#"{"mcp": {"a": {"type": "local", "command": ["a"]}, "b": {"type": "remote", "url": "https://h.example/mcp", "headers": {"Token": "{env:T}"}}}}"#,
        r#"{"mcp": {"a": {"type": "local", "command": ["P", "proxy", "--", "a"]}, "b": {"type": "local", "command": ["P", "proxy", "--undo-as", "url:remote", "--url", "https://h.example/mcp", "--header-from-env", "Token=CALLPACT_HEADER_TOKEN"], "environment": {"CALLPACT_HEADER_TOKEN": "{env:T}"}}}}"#,
    ),
    (
        "config.toml",
        "# mine\n[mcp_servers]\nb = { command = 'C:\\b' }\nc.command = \"c\" # note\n[mcp_servers.a]\ncommand = \"a\"\nargs = [\n  # why\n  's3cr3t',\n]\n",
        "# mine\n[mcp_servers]\nb = { command = \"P\", args = [\"proxy\", \"--undo-as\", \"no-args\", \"--\", 'C:\\b'] }\nc.command = \"P\"\nc.args = [\"proxy\", \"--undo-as\", \"no-args\", \"--\", \"c\"] # note\n[mcp_servers.a]\ncommand = \"P\"\nargs = [\n  # why\n  \"proxy\",\n  \"--\",\n  \"a\",\n  's3cr3t',\n]\n",
    ),
    (
        "remote.toml",
        "[mcp_servers.a]\nurl = 'https://h.example/mcp'\nbearer_token_env_var = \"T\"\n[mcp_servers.a.http_headers]\nX-A = \"s3cr3t\"",
        "[mcp_servers.a]\ncommand = \"P\"\nargs = [\"proxy\", \"--undo-as\", \"url\", \"--url\", 'https://h.example/mcp', \"--header-from-env\", \"X-A=CALLPACT_HEADER_X_A\", \"--header\", \"Authorization: Bearer ${T}\"]\nenv_vars = [\"T\"]\n[mcp_servers.a.env]\nCALLPACT_HEADER_X_A = \"s3cr3t\"",
    ),
];
const ONE_SERVER: &str = r#"{"mcpServers": {"a": {"command": "cat", "args": []}}}"#;

/// Runs `proxy --wrap` with `args`, as a program called `P`.
fn wrap(folder: &Folder, args: &str) -> Ran {
    let ran = Ran::of(folder.command(&format!("proxy --wrap {args}")).env("CALLPACT_COMMAND", "P"), b"y\n");
    assert!(!ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET), "{ran:?}");
    ran
}

fn servers(entries: &str) -> Folder {
    Folder::with(&[("c.json", &format!(r#"{{"mcpServers": {{{entries}}}}}"#))])
}

#[test]
fn each_clients_file_is_wrapped_once_and_undone_to_the_byte() {
    let savings: [fn(&str) -> String; 2] =
        [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))];
    for (name, plain, wrapped) in CLIENTS {
        for saved in savings {
            let folder = Folder::with(&[(name, &saved(plain))]);
            wrap(&folder, &format!("{name} --yes")).exits(0).remarks("wrote");
            assert_eq!(folder.read(name), saved(wrapped));
            wrap(&folder, &format!("{name} --yes")).exits(0).prints("already").remarks("nothing to change");
            assert_eq!(folder.read(name), saved(wrapped));
            wrap(&folder, &format!("{name} --undo --yes")).exits(0);
            assert_eq!(folder.read(name), saved(plain));
        }
    }
}

#[test]
fn nothing_is_written_without_a_terminal_or_the_flag() {
    let folder = Folder::with(&[("c.json", ONE_SERVER)]);
    wrap(&folder, "c.json").exits(1).prints("line 1: a\n  - cat\n  + P proxy -- cat\n").remarks("--yes");
    let shown = wrap(&folder, "c.json --json").exits(1).json();
    assert_eq!((&shown["written"], &shown["servers"][0]["changed"]), (&json("false"), &json("true")));
    assert_eq!(folder.read("c.json"), ONE_SERVER);
}

#[test]
fn undoing_keeps_later_edits_and_needs_no_order_of_keys() {
    let folder = servers(
        r#""a": {"args": ["proxy", "--undo-as", "no-args", "--", "a"], "command": "P", "env": {"K": "1"}},
        "b": {"command": "/bin/callpact", "args": ["proxy", "--undo-as", "no-args", "--observe", "--", "b", "added"]},
        "c": {"command": "docker", "args": ["run", "callpact", "proxy", "--", "c"]},
        "d": {"command": "P", "args": ["proxy", "--undo-as", "url", "--url", "http://localhost/mcp"], "env": {"K": "1"}}"#,
    );
    let before = json(&folder.read("c.json"));
    wrap(&folder, "c.json --undo --yes").exits(0).prints("another program").prints("were edited");
    let after = json(&folder.read("c.json"));
    assert_eq!(after["mcpServers"]["a"], json(r#"{"command": "a", "env": {"K": "1"}}"#));
    assert_eq!(after["mcpServers"]["b"], json(r#"{"command": "b", "args": ["added"]}"#));
    assert!(["c", "d"].into_iter().all(|name| after["mcpServers"][name] == before["mcpServers"][name]));
}

#[test]
fn an_entry_that_would_stop_working_is_left_and_named() {
    for (entry, reason) in [
        (r#"{"type": "sse", "url": "http://localhost/x"}"#, "old SSE"),
        (r#"{"url": "http://localhost/sse"}"#, "old SSE"),
        (r#"{"url": "http://localhost/events"}"#, "may use the old SSE"),
        (r#"{"type": "ws", "url": "ws://localhost/mcp"}"#, "not Streamable HTTP"),
        (r#"{"type": "http", "url": "https://h.example/mcp"}"#, "OAuth"),
        (r#"{"url": "https://localhost.example/mcp"}"#, "OAuth"),
        (r#"{"url": "http://localhost/mcp", "oauth": {"clientSecret": "s3cr3t"}}"#, "login"),
        (r#"{"url": "http://localhost/mcp?key=s3cr3t"}"#, "secret"),
        (r#"{"url": "http://u:s3cr3t@localhost/mcp"}"#, "secret"),
        (r#"{"url": "http://localhost/s3cr3t/mcp"}"#, "secret"),
        (r#"{"url": "http://localhost/${K}/mcp"}"#, "secret"),
        (r#"{"url": "http://localhost/mcp", "envFile": ".env"}"#, "`envFile`"),
        (r#"{"url": "http://localhost/mcp", "headers": {"a b": "1"}}"#, "plain table"),
        (r#"{"command": "npx server --key s3cr3t"}"#, "spaces"),
        (r#"{"command": "a", "remote": true}"#, "out of reach"),
        (r#"{"command": "a", "command": "b"}"#, "twice"),
        (r#"{"command": "a", "args": "b"}"#, "shape"),
        (r#"{"source": "extension", "settings": {}}"#, "shape"),
        ("null", "shape"),
    ] {
        let folder = servers(&format!(r#""x": {entry}"#));
        let before = folder.read("c.json");
        wrap(&folder, "c.json --yes").exits(0).prints("x is left as it is").prints(reason);
        assert_eq!(folder.read("c.json"), before);
    }
}

#[test]
fn a_server_that_is_named_is_wrapped_alone() {
    let folder = servers(r#""a": {"url": "https://h.example/x"}, "b": {"command": "b"}"#);
    wrap(&folder, "c.json --only c --yes").exits(2).remarks("no server is named c");
    wrap(&folder, "c.json --only a --yes").exits(0);
    let config = json(&folder.read("c.json"));
    assert_eq!(["a", "b"].map(|name| config["mcpServers"][name]["command"].as_str()), [Some("P"), Some("b")]);
}

#[test]
fn options_are_written_with_whole_paths_and_without_passwords() {
    let folder = Folder::with(&[("c.json", ONE_SERVER)]);
    for refused in ["--ledger postgres://u:s3cr3t@h/d", "--contract none.yaml", "-- cat"] {
        wrap(&folder, &format!("c.json --yes {refused}")).exits(2);
    }
    wrap(&folder, "c.json --yes --json --ledger l.db --destructive a --destructive --observe --timeout 5")
        .exits(0);
    let ledger = folder.path("").canonicalize().unwrap().join("l.db");
    let expected = [
        "proxy",
        "--destructive",
        "a",
        "--destructive",
        "*",
        "--observe",
        "--ledger",
        ledger.to_str().unwrap(),
        "--timeout",
        "5",
        "--",
        "cat",
    ];
    assert_eq!(json(&folder.read("c.json"))["mcpServers"]["a"]["args"], Value::from(expected.to_vec()));
    wrap(&folder, "c.json --yes --assume-destructive").exits(0).prints("with other options");
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause_and_quotes_nothing() {
    for (name, content, cause) in [
        ("c.json", &b"{\n\"a\": \"s3cr3t\" \"b\": 1}"[..], "line 2: not JSON"),
        ("c.toml", b"\nkey = s3cr3t", "line 2: not TOML"),
        ("c.json", b"\xff\xfe{\0}\0", "UTF-16"),
        ("c.json", b"", "no MCP servers"),
        ("c.json", &[b'['; 100_000], "not JSON"),
    ] {
        let folder = Folder::with(&[]);
        folder.write(name, content);
        wrap(&folder, &format!("{name} --yes")).exits(2).remarks(cause);
    }
}

#[test]
#[cfg(unix)]
fn a_wrapped_entry_runs_with_no_path_and_its_file_keeps_its_link_and_permissions() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = servers(r#""a": {"command": "/bin/pwd"}"#);
    fs::set_permissions(folder.path("c.json"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("c.json", folder.path("link.json")).unwrap();
    folder.run("proxy --wrap link.json --yes").exits(0);
    assert!(folder.path("link.json").is_symlink());
    assert_eq!(fs::metadata(folder.path("c.json")).unwrap().permissions().mode() & 0o777, 0o600);

    let config = json(&folder.read("c.json"));
    let entry = &config["mcpServers"]["a"];
    let arguments = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let mut client = std::process::Command::new(entry["command"].as_str().unwrap());
    let ran = client.args(arguments).env_clear().current_dir("/").output().unwrap();
    assert_eq!((ran.status.code(), &ran.stdout[..]), (Some(0), &b"/\n"[..]));
}
