//! Files as a git revision has them.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use callpact_contract::contract::Environment;

use crate::failure::Failure;

/// One commit of the repository that holds some file. Its paths count from the top of that repository.
#[derive(Clone)]
pub(super) struct Revision {
    top: PathBuf,
    commit: String,
    /// What the user calls it.
    pub(super) name: String,
}

/// What became of the files of a revision since.
#[derive(Default)]
pub(super) struct Moves {
    /// Each old path with its new one.
    pub(super) renamed: Vec<(PathBuf, PathBuf)>,
    pub(super) deleted: Vec<PathBuf>,
}

/// What git prints. The error has its complaint, which is empty where it only answers no.
fn git(folder: &Path, args: &[&dyn AsRef<OsStr>], input: &[u8]) -> io::Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.current_dir(folder).args(args.iter().map(|it| it.as_ref()));
    // A hook has these set for the top of its repository, and in another folder they would give wrong paths.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    // If git has ended early, its status says why.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let output = child.wait_with_output()?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end_matches(['\n', '\r']).into()
}

/// The real folder of `file`.
fn folder_of(file: &Path) -> Result<PathBuf, Failure> {
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.canonicalize().map_err(|error| Failure::io("read", file, &error))
}

impl Revision {
    /// The commit `name` of the repository that `file` is in.
    pub(super) fn find(name: &str, file: &Path) -> Result<Self, Failure> {
        if name.starts_with('-') || name.is_empty() {
            let failure =
                Failure::usage(format_args!("{name:?} is not a revision: it is empty or starts with a dash"));
            return Err(failure.with_hint("give --against a branch, a tag or a commit, such as origin/main"));
        }
        let folder = folder_of(file)?;
        let up = git(&folder, &[&"rev-parse", &"--show-cdup"], b"");
        let up = up.map_err(|error| {
            Failure::usage(format_args!("--against needs {} in git: {error}", file.display()))
        })?;
        let top = folder.join(line(&up)).canonicalize().map_err(|error| Failure::io("read", file, &error))?;
        let commit = git(&top, &[&"rev-parse", &"--verify", &"--quiet", &format!("{name}^{{commit}}")], b"");
        // A name such as `^main` gives a commit with a mark before it.
        match commit.map(|it| line(&it)).ok().filter(|it| it.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            Some(commit) => Ok(Self { top, commit, name: name.into() }),
            None if git(&top, &[&"rev-parse", &"--is-shallow-repository"], b"")
                .is_ok_and(|it| line(&it) == "true") =>
            {
                Err(Failure::usage(format_args!("this clone is shallow, and has no revision {name}"))
                    .with_hint("fetch it with `git fetch`, or give actions/checkout `fetch-depth: 0`"))
            }
            None => Err(Failure::usage(format_args!("the repository has no revision {name}"))),
        }
    }

    /// The path in the repository of `file`, which need not exist any more.
    pub(super) fn path_of(&self, file: &Path) -> Result<PathBuf, Failure> {
        let whole = std::path::absolute(file).map_err(|error| Failure::io("read", file, &error))?;
        let real = |folder: &Path| Some(folder.canonicalize().ok()?.join(whole.strip_prefix(folder).ok()?));
        let real = whole.ancestors().skip(1).find_map(real).unwrap_or_default();
        let inside = real.strip_prefix(&self.top).map(Path::to_owned);
        inside.map_err(|_| Failure::usage(format_args!("{} is outside the repository", file.display())))
    }

    /// Whether it has anything at `path`. Unlike reading, this needs no content, which a partial clone may lack.
    pub(super) fn has(&self, path: &Path) -> Result<bool, Failure> {
        let listed = git(&self.top, &[&"--literal-pathspecs", &"ls-tree", &self.commit, &"--", &path], b"");
        Ok(!listed.map_err(Failure::usage)?.is_empty())
    }

    pub(super) fn ignores(&self, path: &Path) -> bool {
        git(&self.top, &[&"check-ignore", &"--quiet", &"--", &Path::new(".").join(path)], b"").is_ok()
    }

    /// The files that are renamed or deleted in the working folder, as git sees it.
    pub(super) fn moves(&self) -> Result<Moves, Failure> {
        let args: [&dyn AsRef<OsStr>; 7] =
            [&"diff", &"--name-status", &"-z", &"--find-renames", &"--diff-filter=DR", &self.commit, &"--"];
        let listed = git(&self.top, &args, b"").map_err(Failure::usage)?;
        let (listed, mut moves) = (String::from_utf8_lossy(&listed), Moves::default());
        let mut fields = listed.split('\0');
        while let (Some(status), Some(old)) = (fields.next(), fields.next()) {
            match status {
                "D" => moves.deleted.push(old.into()),
                _ => moves.renamed.push((old.into(), fields.next().unwrap_or_default().into())),
            }
        }
        Ok(moves)
    }
}

impl Environment for Revision {
    fn schema_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
        let absent = || io::Error::other(format!("{} has no such file", self.name));
        if path.has_root()
            || parts.first().is_some_and(|it| it == "..")
            || parts.iter().any(|it| it.contains('\n'))
        {
            return Err(absent());
        }
        let request = format!("{}:{}\n", self.commit, parts.join("/"));
        let answer = git(
            &self.top,
            &[&"cat-file", &"--batch=%(objecttype)", &"--follow-symlinks"],
            request.as_bytes(),
        )?;
        let content = answer.strip_prefix(b"blob\n").and_then(|rest| rest.strip_suffix(b"\n"));
        content.map(Vec::from).ok_or_else(absent)
    }

    /// A variable that chooses a contract's version must choose it on both sides.
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}
