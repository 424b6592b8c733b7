//! Who gets the pages.

use callpact_ledger::Ledger;
use callpact_testkit::Place;

use crate::server::Ui;

fn empty(place: &Place) -> Ui {
    Ledger::open(&place.location).unwrap();
    Ui::start(&["--ledger", &place.location])
}

#[test]
fn only_the_token_opens_the_pages_and_only_from_their_own_origin() {
    let place = Place::sqlite();
    let (ui, other) = (empty(&place), empty(&place));
    assert!(ui.host.starts_with("127.0.0.1:") && ui.token != other.token && ui.folder != other.folder);
    let (host, cookie) = (("Host", &*ui.host), ("Cookie", &*ui.cookie));
    let (page, token) = (format!("GET {}review", ui.folder), format!("GET /?token={}", ui.token));
    let other_port = format!("http://{}", other.host);
    for (request, headers, status) in [
        (&*page, &[host, cookie][..], 200),
        (&page, &[host, ("Cookie", &format!("é=1; callpact-session=planted; {}", ui.cookie))], 200),
        (&page, &[host], 401),
        (&page, &[host, ("Cookie", &other.cookie)], 401),
        (&page, &[host, ("Cookie", "callpact-session=")], 401),
        (&page, &[host, cookie, ("Sec-Fetch-Site", "same-site"), ("Sec-Fetch-Dest", "image")], 401),
        (&page, &[host, cookie, ("Origin", &other_port)], 403),
        (&page, &[host, cookie, ("Origin", "null")], 403),
        (&page, &[("Host", "rebound.example"), cookie], 403),
        (&token, &[("Host", "rebound.example")], 403),
        (&format!("GET /?token={}", other.token), &[host], 401),
        (&format!("GET {}style.css", ui.folder), &[host], 401),
        ("GET /review", &[host, cookie], 401),
        (&format!("DELETE {}", ui.folder), &[host, cookie], 405),
    ] {
        let reply = ui.send(request, headers, "").has_status(status);
        assert_eq!(reply.body.contains("<html"), status == 200);
        assert_eq!((reply.header("cache-control"), reply.header("set-cookie")), ("no-store", ""));
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
    }
}

#[test]
fn the_link_leads_to_a_page_of_this_server_without_the_token() {
    let place = Place::sqlite();
    let ui = empty(&place);
    for (path, page) in
        [("/calls?model=m&", "calls?model=m"), ("//elsewhere.example/?", "elsewhere.example/")]
    {
        let reply =
            ui.send(&format!("GET {path}token={}", ui.token), &[("Host", &ui.host)], "").has_status(303);
        assert_eq!(reply.header("location"), format!("{}{page}", ui.folder));
        assert!(reply.header("set-cookie").contains(&format!("; Path={}; HttpOnly", ui.folder)));
    }
}

#[test]
fn an_empty_ledger_says_what_to_do_and_a_bad_address_what_is_wrong() {
    let place = Place::sqlite();
    let ui = empty(&place);
    for (page, status, words) in [
        ("", 200, "callpact record"),
        ("calls?model=none", 200, "No calls match these filters"),
        ("review", 200, "Nothing is waiting"),
        ("changes", 200, "Nobody has changed a call yet"),
        ("rollout", 200, "callpact ui --contract"),
        ("call?id=none", 404, "Not found"),
        ("elsewhere", 404, "There is no such page"),
        ("calls?from=soon", 400, "Write a date as"),
        ("calls?label=x", 400, "Write a label as"),
        ("calls?version=-1", 400, "is not a valid version"),
        ("calls?after=%ff", 400, "is not a valid"),
        ("calls?model=%00", 400, "no NUL"),
        ("group", 400, "Choose a group"),
    ] {
        ui.get(page).has_status(status).says(words);
    }
}
