//! HTTP clients and a server that is a command.

use callpact::Value;
use tempfile::TempDir;

use crate::support::*;

/// A server that notes each line in the file `lines`. It echoes a request with its own process id, and holds `slow`
/// until `release` comes.
const SERVER: &str = r#"
say() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
echo starting; kind=integer
while read -r line; do
  printf '%s\n' "$line" >> lines
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *tools/list*) say '"id":'$id',"result":{"ttlMs":99999,"tools":[{"name":"find.all","inputSchema":{"properties":{"limit":{"type":"'$kind'"}}}}]}' ;;
    *'"change"'*) kind=string; say '"method":"notifications/tools/list_changed"'; say '"id":'$id',"result":{}' ;;
    *'"slow"'*) held="$held $id"; token=${line#*\"progressToken\":}; say '"method":"notifications/progress","params":{"progressToken":'${token%%[,\}]*}'}' ;;
    *'"release"'*) for id in $held; do say '"id":'$id',"result":{"knownAs":'$id'}'; done; held= ;;
    *subscriptions/listen*) say '"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":'$id'}}' ;;
    *'"huge"'*) printf '{"result":"'; head -c 100000000 /dev/zero | tr '\0' x; echo '","id":'$id'}' ;;
    *'"crash"'*) exit 3 ;;
    *'"unknown"'* | *server/discover*) say '"id":'$id',"error":{"code":-32601,"message":"no"}' ;;
    *'"id"'*) say '"id":'$id',"result":{"process":'$$',"got":'"$line"'}' ;;
  esac
done
echo ended >> lines
"#;
const RELEASE: &str = r#"{"jsonrpc":"2.0","method":"release"}"#;

fn start(options: &str) -> Proxy {
    Proxy::start(TempDir::new().unwrap(), &format!("--listen 0 {options}"), Some(SERVER))
}

fn open(proxy: &Proxy) -> String {
    format!("mcp-session-id: {}", proxy.post(&[], INITIALIZE).head.get("mcp-session-id").unwrap())
}

fn count(proxy: &Proxy, text: &str) -> usize {
    std::fs::read_to_string(proxy.folder.path().join("lines")).unwrap_or_default().matches(text).count()
}

fn stateless(proxy: &Proxy, method: &str, more_meta: &str) -> Response {
    let body = request(1, method, &format!(r#""_meta":{{{more_meta}{META}}}"#));
    proxy.post(&[MIRRORED[0], &format!("mcp-method: {method}")], &body)
}

#[test]
fn each_session_has_a_process_until_it_ends() {
    let mut proxy = start("--max-sessions 2");
    let sessions = [open(&proxy), open(&proxy)];
    let spread = call(1, "{\r\n\"limit\":\n\"3\"}").replace(",\"method", ",\n\"method");
    let [first, second] =
        sessions.each_ref().map(|it| proxy.post(&[it], &spread).message()["result"].clone());
    assert_ne!(first["process"], second["process"]);
    assert_eq!(first["got"]["params"]["arguments"]["limit"], 3.into());
    assert_eq!(proxy.post(&[], INITIALIZE).status(), 503);

    assert_eq!(proxy.ask("DELETE /mcp", &[&sessions[0]], "").status(), 200);
    eventually(|| count(&proxy, "ended") == 1);
    assert_eq!(
        [proxy.post(&[&sessions[0]], &call(2, "{}")), proxy.post(&[], &call(2, "{}"))].map(|it| it.status()),
        [404, 400]
    );
    open(&proxy);
    assert!(proxy.end().1.contains("not JSON-RPC"));
    assert_eq!(count(&proxy, "ended"), 3);
}

#[test]
fn a_session_that_nobody_uses_ends() {
    let proxy = start("--session-timeout 1");
    let session = open(&proxy);
    eventually(|| count(&proxy, "ended") == 1);
    assert_eq!(proxy.post(&[&session], &request(1, "ping", "")).status(), 404);
}

#[test]
fn in_a_session_a_client_can_come_back_for_its_answer() {
    let proxy = start("");
    let (session, slow) = (open(&proxy), request(1, "slow", r#""_meta":{"progressToken":"t"}"#));
    let mut first = proxy.post(&[&session, "mcp-protocol-version: 2025-11-25"], &slow);
    let last_event = format!("last-event-id: {}", first.field("id"));
    assert_eq!(first.message()["params"]["progressToken"], "t".into());
    drop(first);
    assert_eq!(proxy.post(&[&session], &slow).status(), 400);
    assert_eq!(proxy.post(&[&session], RELEASE).status(), 202);
    let mut again = proxy.ask("GET /mcp", &[&session, &last_event], "");
    assert_eq!(
        [&again.message()["method"], &again.message()["id"]],
        [&"notifications/progress".into(), &1.into()]
    );
    assert_eq!(count(&proxy, "cancelled"), 0);
}

#[test]
fn a_change_of_the_tools_counts_though_no_client_listens() {
    let proxy = start("");
    let session = open(&proxy);
    let limit = || {
        proxy.post(&[&session], &call(1, r#"{"limit":7}"#)).message()["result"]["got"]["params"]["arguments"]
            ["limit"]
            .clone()
    };
    assert_eq!(limit(), 7.into());
    assert_eq!(proxy.post(&[&session], &request(2, "change", "")).message()["id"], 2.into());
    assert_eq!(limit(), "7".into());
    assert_eq!(
        proxy.ask("GET /mcp", &[&session], "").message()["method"],
        "notifications/tools/list_changed".into()
    );
}

#[test]
fn clients_that_share_a_process_keep_their_own_ids_and_tokens() {
    let proxy = start("");
    let mut clients = ["a", "a", "gone"]
        .map(|token| {
            let mut response = stateless(&proxy, "slow", &format!(r#""progressToken":"{token}","#));
            assert_eq!(response.message()["params"]["progressToken"], token.into());
            response
        })
        .into_iter();
    drop(clients.next_back());
    eventually(|| count(&proxy, r#""requestId":3"#) == 1);
    proxy.post(&[MIRRORED[0]], &cancellation(1));
    let acknowledged = stateless(&proxy, "subscriptions/listen", "").message();
    assert_eq!(acknowledged["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 1.into());
    proxy.post(&[MIRRORED[0]], RELEASE);
    let answers: Vec<_> = clients
        .map(|mut it| it.message())
        .map(|it| format!("{} {}", it["id"], it["result"]["knownAs"]))
        .collect();
    assert_eq!((answers, count(&proxy, r#""requestId":1"#)), (vec!["1 1".into(), "1 2".into()], 0));
}

#[test]
fn errors_have_the_statuses_that_clients_tell_revisions_by() {
    let proxy = start("");
    let outcome = |mut response: Response| (response.status(), response.message()["error"]["code"].clone());
    assert_eq!(outcome(stateless(&proxy, "unknown", "")), (404, (-32601).into()));
    assert_eq!(outcome(stateless(&proxy, "server/discover", "")), (400, (-32601).into()));
    assert_eq!(
        outcome(proxy.post(&[MIRRORED[0], "mcp-method: ping"], &request(1, "ping", ""))),
        (400, (-32602).into())
    );
    assert_eq!(outcome(proxy.post(&[], &stateless_call(1, "{}"))), (400, (-32020).into()));
    for rubbish in ["", "[]", "{}", "7", r#"{"id":null,"method":"ping"}"#] {
        assert_eq!(proxy.post(&[], rubbish).status(), 400, "{rubbish}");
    }
    assert_eq!(
        ["GET /mcp", "GET /.well-known/oauth-protected-resource"].map(|it| proxy.ask(it, &[], "").status()),
        [405, 404]
    );
}

#[test]
fn a_process_that_floods_crashes_or_hangs_costs_one_request() {
    let mut proxy = start("");
    for (method, complaint) in [("huge", "more than"), ("crash", "exit status: 3")] {
        let answer: Value = stateless(&proxy, method, "").message();
        assert!(answer["id"] == 1.into() && error_text(&answer).contains(complaint), "{answer}");
        assert!(stateless(&proxy, "ping", "").message().get("result").is_some());
    }
    assert!(proxy.peak_mib().is_none_or(|peak| peak < 150));
    assert!(proxy.end().1.contains("exit status: 3"));

    let mut proxy = Proxy::start(
        TempDir::new().unwrap(),
        "--listen 0 --upstream-timeout 1",
        Some("trap '' TERM; sleep 300 & wait"),
    );
    assert!(error_text(&proxy.post(&[], INITIALIZE).message()).contains("was silent"));
    proxy.end();
    let proxy = Proxy::start(TempDir::new().unwrap(), "--listen 0 -- no-such-server", None);
    assert!(error_text(&proxy.post(&[], INITIALIZE).message()).contains("cannot run no-such-server"));
}
