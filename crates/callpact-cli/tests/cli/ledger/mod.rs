//! The ledger's commands, on SQLite and on PostgreSQL.

#[cfg(unix)]
mod durability;
mod groups;
mod import;
#[cfg(all(unix, feature = "postgres"))]
mod libpq;
#[cfg(feature = "model-replay")]
mod model;
mod release;
mod usage;

use std::process::Command;

use callpact_testkit::{Place, read, repository};

use crate::support::{Folder, Ran};

const LOW: &str = r#"{"title":"Typo","priority":"low","actions":[]}"#;

/// A folder with the files of `examples/rollout`, in which commands use one ledger.
struct Workspace<'a> {
    folder: Folder,
    place: &'a Place,
}

impl<'a> Workspace<'a> {
    fn at(place: &'a Place) -> Self {
        let folder = Folder::with(&[]);
        for file in repository("examples/rollout").read_dir().unwrap().map(Result::unwrap) {
            folder.write(file.file_name().to_str().unwrap(), read(file.path()));
        }
        Self { folder, place }
    }

    fn command(&self, args: &str) -> Command {
        let mut command = self.folder.command(args);
        command.env("CALLPACT_LEDGER", &self.place.location).env_remove("CALLPACT_API_KEY");
        command
    }

    fn run(&self, args: &str) -> Ran {
        self.pipe(args, "")
    }

    fn pipe(&self, args: &str, input: &str) -> Ran {
        Ran::of(&mut self.command(args), input.as_bytes())
    }

    fn edit(&self, from: &str, to: &str, old: &str, new: &str) {
        let text = self.folder.read(from);
        assert!(text.contains(old), "no {old:?} in {from}");
        self.folder.write(to, text.replace(old, new));
    }

    /// The ids of all stored calls, sorted.
    fn stored_ids(&self) -> Vec<String> {
        let mut ids = ids(&self.run("review list --state received --json").exits(0).stdout);
        ids.sort();
        ids
    }
}

/// A line for `record`, in version 1.
fn line(id: impl std::fmt::Display, text: &str) -> String {
    format!(
        "{}\n",
        callpact::object! { "request_id" => id.to_string(), "schema_version" => 1, "text" => text }
    )
}

/// The request ids in the whole lines of `output`.
fn ids(output: &str) -> Vec<String> {
    let id =
        |line: &str| line.split_once(r#""request_id":""#).unwrap().1.split('"').next().unwrap().to_owned();
    output.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(id).collect()
}
