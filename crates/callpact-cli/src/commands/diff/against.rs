//! Finding what a file was in a git revision.

use std::path::{Path, PathBuf};

use callpact::document::Form;

use super::revision::Revision;
use crate::failure::Failure;
use crate::load::{SchemaFile, SchemaOptions};

#[derive(clap::Args)]
pub(super) struct AgainstOptions {
    /// Compare each FILE with what it was in this git revision, such as origin/main
    #[arg(long, value_name = "REF", help_heading = "Git", allow_hyphen_values = true)]
    pub(super) against: Option<String>,
    /// The path that FILE had in that revision, where git cannot tell
    #[arg(long, value_name = "PATH", help_heading = "Git", requires = "against", conflicts_with = "new")]
    pub(super) renamed_from: Option<PathBuf>,
    /// Take a FILE that the revision lacks for new, even if another schema file has been deleted since
    #[arg(long, help_heading = "Git", requires = "against")]
    new: bool,
}

impl AgainstOptions {
    /// What `file`, which is now `current`, was in the revision `name`. `None` if it is new.
    pub(super) fn earlier(
        &self,
        name: &str,
        file: &Path,
        current: &SchemaFile,
        options: &SchemaOptions,
    ) -> Result<Option<SchemaFile>, Failure> {
        let revision = Revision::find(name, file)?;
        let open =
            |path: &Path| options.open_within(revision.clone(), path, format!("{name}:{}", path.display()));
        if let Some(old) = &self.renamed_from {
            return open(&revision.path_of(old)?).map(Some);
        }
        let path = revision.path_of(file)?;
        // The file may have become a link to one that the revision has.
        let target = file.canonicalize().ok().and_then(|real| revision.path_of(&real).ok());
        for known in std::iter::once(&path).chain(&target) {
            if revision.has(known)? {
                return open(known).map(Some);
            }
        }
        let moves = revision.moves()?;
        if let Some((old, _)) = moves.renamed.iter().find(|(_, new)| *new == path) {
            return open(old).map(Some);
        }
        if self.new {
            return Ok(None);
        }
        // A new file passes, so a file is not called new while there is another reason for its absence.
        let file = file.display();
        if revision.ignores(&path) {
            return Err(Failure::usage(format_args!("git ignores {file}, so no revision has it"))
                .with_hint("commit the file, or a snapshot of it"));
        }
        let is_data =
            |path: &&PathBuf| path.extension().is_some_and(|it| it == "json" || it == "yaml" || it == "yml");
        let may_be_it = |path: &&PathBuf| open(path).is_ok_and(|old| is_of_same_kind(&old, current));
        match moves.deleted.iter().filter(is_data).find(may_be_it) {
            Some(old) => {
                let message =
                    format!("{name} has no {file}, but it has {}, which is gone now", old.display());
                Err(Failure::usage(message)
                    .with_hint("say which it is, with --renamed-from PATH or with --new"))
            }
            None => Ok(None),
        }
    }
}

fn is_of_same_kind(old: &SchemaFile, new: &SchemaFile) -> bool {
    match (old.form(), new.form()) {
        (Form::Tools, Form::Tools) => old.all_tools().is_ok_and(|tools| !tools.is_empty()),
        (Form::Tools, _) | (_, Form::Tools) => false,
        (Form::Contract, _) => true,
        // Nearly any JSON is a JSON Schema that takes everything.
        _ => old.schema().is_ok_and(|schema| {
            let root = &schema.graph()[schema.graph().root()];
            root.has_rules() || root.logic.is_some() || root.types != callpact::schema::Types::ANY
        }),
    }
}
