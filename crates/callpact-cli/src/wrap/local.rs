//! Putting the proxy before a server that the client starts, and taking it away again.

use std::path::Path;

use super::command::{ProxyCommand, UNDO_AS, on_path};
use super::edit::{Editor, list_of, quoted};
use super::entry::Launch;
use super::report::Change;
use super::tree::{Content, Table};

/// The value of [`UNDO_AS`] for an entry that had no `args`, which Zed does not take for an empty list.
const NO_ARGS: &str = "no-args";
/// The keys with which Zed, Codex and VS Code start a server where this program may be out of reach.
const ELSEWHERE: [&str; 3] = ["remote", "experimental_environment", "sandboxEnabled"];

pub(super) fn wrap(
    entry: &Table,
    launch: &Launch,
    proxy: &ProxyCommand,
    editor: &mut Editor,
) -> Result<Change, String> {
    check(entry, launch.words[0])?;
    let mut words = proxy.arguments();
    if launch.list.is_none() {
        words.extend([UNDO_AS.into(), NO_ARGS.into()]);
    }
    words.push("--".into());
    let mut written: Vec<_> = words.iter().map(|word| quoted(word)).collect();
    match launch.program {
        Some(program) => {
            written.push(editor.written(&program.value));
            editor.replace(&program.value, quoted(&proxy.program));
        }
        None => written.insert(0, quoted(&proxy.program)),
    }
    if let Some(list) = launch.list {
        editor.prepend(&list.value, &written);
    } else if let Some(program) = launch.program {
        editor.add_member(launch.table, program, "args", &list_of(&written));
    }
    let before = shown(&launch.words);
    Ok(Change { after: format!("{} {} {before}", proxy.program, words.join(" ")), before })
}

/// Gives the reason if the server might not start behind the proxy as it does now.
fn check(entry: &Table, program: &str) -> Result<(), String> {
    if entry.get("type").is_some() && !matches!(entry.text("type"), Some("stdio" | "local")) {
        return Err("it has a command, but its `type` is not one for a command".into());
    }
    let is_on =
        |key: &&str| entry.get(key).is_some_and(|it| !matches!(it.value.content, Content::Bool(false)));
    if let Some(key) = ELSEWHERE.into_iter().find(is_on) {
        return Err(format!("`{key}` starts it where callpact may be out of reach"));
    }
    if program.contains(char::is_whitespace) && !Path::new(program).is_file() {
        return Err("its command has spaces and is not a file; put the arguments in `args`".into());
    }
    if program.starts_with('~') {
        return Err(
            "its command starts with `~`, which the proxy does not expand; write the whole path".into()
        );
    }
    let is_bare = Path::new(program).extension().is_none();
    if cfg!(windows) && is_bare && on_path(&format!("{program}.exe")).next().is_none() {
        return Err("its command is not an .exe; add its extension, as in npx.cmd".into());
    }
    Ok(())
}

/// Takes away the proxy, whose own arguments end at the `--` at `dashes`.
pub(super) fn undo(launch: &Launch, dashes: usize, editor: &mut Editor) -> Result<Change, String> {
    let (Some(list), Some(server)) = (launch.list, launch.nodes.get(dashes + 1)) else {
        return Err("its proxy names no server".into());
    };
    let had_no_list = launch.values_of(UNDO_AS).iter().any(|value| value.as_text() == Some(NO_ARGS));
    if let Some(program) = launch.program {
        editor.replace(&program.value, editor.written(server));
    }
    if had_no_list && launch.program.is_some() && launch.words.len() == dashes + 2 {
        editor.remove_member(launch.table, list);
    } else {
        editor.remove_first(list.value.as_list().unwrap_or_default(), dashes + 1);
    }
    let after = shown(&launch.words[dashes + 1..]);
    Ok(Change { before: format!("{} proxy … -- {after}", launch.words[0]), after })
}

/// A server's command line without its arguments, which may hold secrets.
fn shown(words: &[&str]) -> String {
    if words.len() > 1 { format!("{} …", words[0]) } else { words.concat() }
}
