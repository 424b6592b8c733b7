//! libpq's environment variables and files, which a test can set only for another process.

use std::os::unix::fs::PermissionsExt;

use callpact_testkit::{Place, needs};

use super::{LOW, Workspace, line};
use crate::support::Ran;

/// The parts of a place's URL.
struct Parts<'a> {
    password: &'a str,
    port: &'a str,
    root: &'a str,
    options: String,
}

fn parts(place: &Place) -> Parts<'_> {
    let between = |start, end| place.location.split_once(start).unwrap().1.split(end).next().unwrap();
    let options = format!("-csearch_path={}", place.name);
    Parts {
        password: between("callpact:", '@'),
        port: between("127.0.0.1:", '/'),
        root: between("sslrootcert=", '&'),
        options,
    }
}

/// Records one call at `url`, with the workspace as the home folder.
fn record(workspace: &Workspace, url: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = workspace.command("record ticket-v1.yaml");
    command
        .env_clear()
        .env("CALLPACT_LEDGER", url)
        .env("HOME", workspace.folder.path(""))
        .envs(variables.iter().copied());
    Ran::of(&mut command, line("a", LOW).as_bytes())
}

#[needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn variables_fill_what_the_url_leaves_out() {
    let place = Place::postgres().unwrap();
    let (workspace, Parts { password, port, root, options }) = (Workspace::at(&place), parts(&place));
    let all = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", port),
        ("PGUSER", "callpact"),
        ("PGPASSWORD", password),
        ("PGDATABASE", "postgres"),
        ("PGOPTIONS", &options),
        ("PGSSLMODE", "require"),
        ("PGSSLROOTCERT", root),
    ];
    let with = |url: &str, variable| record(&workspace, url, &[&all[..], &[variable]].concat());
    record(&workspace, "postgres://", &all).exits(0);
    assert_eq!(workspace.stored_ids(), ["a"]);
    with("postgres://127.0.0.1/postgres", ("PGDATABASE", "absent")).exits(0).prints("1 recorded before");

    let other_root = root.replace("root.crt", "other.crt");
    for (variable, complaint) in [
        (("PGSSLROOTCERT", other_root.as_str()), "UnknownIssuer"),
        (("PGSSLROOTCERT", "absent.crt"), "PGSSLROOTCERT"),
        (("PGDATABASE", "absent"), r#"database "absent" does not exist"#),
        (("PGUSER", "stranger"), "stranger"),
        (("PGSERVICE", "main"), "PGSERVICE is not supported"),
        (("PGSSLCRL", "revoked.crl"), "PGSSLCRL is not supported"),
        (("PGGSSENCMODE", "require"), "PGGSSENCMODE is supported only as disable or prefer"),
        (("PGCONNECT_TIMEOUT", "soon"), "PGCONNECT_TIMEOUT"),
        (("PGTARGETSESSIONATTRS", "standby"), "target_session_attrs"),
    ] {
        with("postgres://", variable).exits(2).remarks(complaint);
    }
}

#[needs(CALLPACT_TEST_POSTGRES)]
#[test]
fn the_files_in_the_home_folder_are_read() {
    let place = Place::postgres().unwrap();
    let (workspace, Parts { password, port, root, options }) = (Workspace::at(&place), parts(&place));
    let (url, folder) =
        (format!("postgres://callpact@127.0.0.1:{port}/postgres?sslmode=require"), &workspace.folder);
    let options = ("PGOPTIONS", options.as_str());
    let set_mode =
        |name, mode| std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(mode)).unwrap();

    let escaped: String = password.chars().flat_map(|it| ['\\', it]).collect();
    folder.write(
        "passwords",
        format!("# comment\n*:*:other:*:wrong\n127.0.0.1:{port}:*:callpact:{escaped}\n*:*:*:*:late\n"),
    );
    set_mode("passwords", 0o644);
    record(&workspace, &url, &[options, ("PGPASSFILE", "passwords")]).exits(2).remarks("password missing");
    set_mode("passwords", 0o600);
    record(&workspace, &url, &[options, ("PGPASSFILE", "passwords")]).exits(0);
    std::fs::rename(folder.path("passwords"), folder.path(".pgpass")).unwrap();
    record(&workspace, &url, &[options]).exits(0);

    folder.write(".postgresql/root.crt", callpact_testkit::read(root.replace("root.crt", "other.crt")));
    record(&workspace, &url, &[options]).exits(2).remarks("UnknownIssuer");
    folder.write(".postgresql/root.crt", callpact_testkit::read(root));
    record(&workspace, &url, &[options]).exits(0);
}
