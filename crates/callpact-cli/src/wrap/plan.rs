//! From a configuration's text to its new text, and a report on each server.

use std::collections::HashSet;
use std::path::Path;

use super::command::ProxyCommand;
use super::edit::Editor;
use super::entry::{Entry, Launch, entries};
use super::remote::{RemoteServer, URL_KEYS};
use super::report::{Change, ServerReport};
use super::tree::{self, Syntax, Table};
use super::{local, remote};

const UNKNOWN_SHAPE: &str = "it has no command or URL in a shape that callpact knows";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Wrap,
    Undo,
}

pub(super) struct Planner<'a> {
    pub(super) syntax: Syntax,
    pub(super) proxy: &'a ProxyCommand,
    /// The names of the servers to edit. None means all.
    pub(super) only: &'a [String],
}

pub(super) struct Plan {
    pub(super) text: String,
    pub(super) servers: Vec<ServerReport>,
}

impl Plan {
    pub(super) fn changes(&self) -> usize {
        self.servers.iter().filter(|server| server.result.is_ok()).count()
    }
}

impl Planner<'_> {
    /// The plan for `text`. Its new text is read again, and must need no further change and be free to change back.
    pub(super) fn checked_plan(&self, text: &str, direction: Direction) -> Result<Plan, String> {
        let plan = self.plan(text, direction)?;
        let is_settled = self.plan(&plan.text, direction).is_ok_and(|again| again.changes() == 0);
        let is_sound = match direction {
            Direction::Wrap => {
                let undone = self.plan(&plan.text, Direction::Undo);
                is_settled && undone.is_ok_and(|undone| undone.changes() >= plan.changes())
            }
            // An entry can have had two proxies.
            Direction::Undo => tree::read(&plan.text, self.syntax).is_ok(),
        };
        if is_sound {
            Ok(plan)
        } else {
            Err("its servers are laid out in a way that callpact cannot edit safely".into())
        }
    }

    fn plan(&self, text: &str, direction: Direction) -> Result<Plan, String> {
        let root = tree::read(text, self.syntax)?;
        let mut chosen = entries(&root);
        chosen.retain(|entry| self.only.is_empty() || self.only.contains(&entry.member.key));
        chosen.sort_by_key(|entry| entry.member.key_span.start);
        let (mut editor, mut servers) = (Editor::new(text), Vec::new());
        let (mut line, mut counted) = (1, 0);
        for Entry { member, project } in chosen {
            line += tree::line_of(&text[counted..], member.key_span.start - counted) - 1;
            counted = member.key_span.start;
            let result = match (member.value.as_table(), direction) {
                (None, _) => Err(UNKNOWN_SHAPE.into()),
                (Some(entry), _) if repeats_a_key(entry) => Err("it gives a key twice".into()),
                (Some(entry), Direction::Wrap) => self.wrap(entry, &mut editor),
                (Some(entry), Direction::Undo) => self.undo(entry, &mut editor),
            };
            servers.push(ServerReport {
                name: member.key.clone(),
                project: project.map(String::from),
                line,
                result,
            });
        }
        Ok(Plan { text: editor.finish(), servers })
    }

    fn wrap(&self, entry: &Table, editor: &mut Editor) -> Result<Change, String> {
        match (Launch::of(entry), URL_KEYS.iter().find_map(|key| entry.get(key))) {
            (Some(_), Some(_)) => Err("it has both a command and a URL".into()),
            (Some(launch), None) => match launch.proxy_position(&self.proxy.program) {
                None => local::wrap(entry, &launch, self.proxy, editor),
                Some(at)
                    if self.proxy.options.iter().all(|word| launch.words[at..].contains(&word.as_str())) =>
                {
                    Err("it is behind the proxy already".into())
                }
                Some(_) => {
                    Err("it is behind the proxy with other options; to change them, use --undo first".into())
                }
            },
            (None, Some(url)) => {
                Ok(RemoteServer::read(entry, url, self.syntax, !self.only.is_empty())?
                    .wrap(self.proxy, editor))
            }
            (None, None) => Err(UNKNOWN_SHAPE.into()),
        }
    }

    fn undo(&self, entry: &Table, editor: &mut Editor) -> Result<Change, String> {
        let found =
            Launch::of(entry).and_then(|launch| Some((launch.proxy_position(&self.proxy.program)?, launch)));
        let (position, launch) = found.ok_or("it is not behind the proxy")?;
        // Behind `docker` or `ssh`, the server's command would not work here.
        let is_node = Path::new(launch.words[0]).file_stem().is_some_and(|name| name == "node");
        if position > 1 + usize::from(is_node) {
            return Err("another program starts its proxy".into());
        }
        match launch.words.iter().position(|word| *word == "--") {
            Some(dashes) => local::undo(&launch, dashes, editor),
            None => remote::undo(entry, &launch, self.syntax, editor),
        }
    }
}

fn repeats_a_key(entry: &Table) -> bool {
    let mut seen = HashSet::new();
    !entry.members.iter().all(|member| seen.insert(&member.key))
}
