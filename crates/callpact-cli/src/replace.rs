//! Replacing a file only once its new content is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::failure::Failure;
use crate::identity::stream_into;

/// Replaces the file at `path` with `text`, or leaves it as it was.
pub(crate) fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let mut replacement = Replacement::begin(path)?;
    replacement.write(text)?;
    replacement.commit()
}

/// [`write_file`] for an edit of the text `before`, unless the file holds something else by now.
pub(crate) fn write_edit(path: &Path, before: &str, after: &str) -> Result<(), Failure> {
    // Reading a pipe again could wait for ever.
    if !path.is_file() {
        return Err(Failure::usage(format_args!("cannot edit {}: it is not a file", path.display())));
    }
    let mut replacement = Replacement::begin(path)?;
    replacement.write(after)?;
    if fs::read(path).map_err(|error| Failure::io("read", path, &error))? != before.as_bytes() {
        let message = format!("{} was changed meanwhile, and is left as it is", path.display());
        return Err(Failure::usage(message));
    }
    replacement.commit()
}

/// Who may read a file that is written, at most.
pub(crate) enum Readers {
    /// Whoever may read the file now, or any new file.
    Usual,
    Owner,
    /// Those who may read another file.
    Of(fs::Metadata),
}

#[cfg(unix)]
impl Readers {
    fn mode(&self) -> u32 {
        match self {
            Self::Usual => u32::MAX,
            Self::Owner => 0o700,
            Self::Of(other) => other.permissions().mode() | 0o700,
        }
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(self.mode() & 0o666).open(path)
    }

    fn narrow(&self, permissions: fs::Permissions) -> fs::Permissions {
        fs::Permissions::from_mode(permissions.mode() & self.mode())
    }
}

/// A file takes its readers from its folder.
#[cfg(not(unix))]
impl Readers {
    fn create(&self, path: &Path) -> io::Result<File> {
        File::create_new(path)
    }

    fn narrow(&self, permissions: fs::Permissions) -> fs::Permissions {
        permissions
    }
}

/// The new content of a file. Dropped before [`commit`](Self::commit), it leaves the file as it was.
pub(crate) struct Replacement {
    path: PathBuf,
    file: BufWriter<File>,
    /// The temporary file and the name it takes. A device, pipe or standard stream has none: it is written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl Replacement {
    /// Starts the new content beside the file, keeping its permissions and any link to it.
    pub(crate) fn begin(path: &Path) -> Result<Self, Failure> {
        Self::begin_for(path, &Readers::Usual)
    }

    /// [`begin`](Self::begin) for content that only `readers` may read.
    pub(crate) fn begin_for(path: &Path, readers: &Readers) -> Result<Self, Failure> {
        let (file, rename) = Self::open(path, readers).map_err(|error| Failure::io("write", path, &error))?;
        Ok(Self { path: path.into(), file: BufWriter::new(file), rename })
    }

    fn open(path: &Path, readers: &Readers) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        let old = fs::metadata(path).ok();
        // Such as `/dev/stderr` with `2>> log`: what the file holds already is not ours to replace.
        if let Some(stream) = old.as_ref().and_then(stream_into) {
            return Ok((stream, None));
        }
        let target = match &old {
            Some(old) if !old.is_file() => return Ok((File::options().write(true).open(path)?, None)),
            Some(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
            Some(_) => fs::canonicalize(path)?,
            None => std::path::absolute(path)?,
        };
        let folder = target.parent().unwrap_or(&target);
        let temporary =
            tempfile::Builder::new().prefix(".callpact-").make_in(folder, |at| readers.create(at))?;
        let (file, name) = temporary.into_parts();
        if let Some(old) = old {
            file.set_permissions(readers.narrow(old.permissions()))?;
        }
        Ok((file, Some((name, target))))
    }

    pub(crate) fn write(&mut self, text: &str) -> Result<(), Failure> {
        self.file.write_all(text.as_bytes()).map_err(|error| Failure::io("write", &self.path, &error))
    }

    /// Puts the new content in the file's place.
    pub(crate) fn commit(self) -> Result<(), Failure> {
        let Self { path, mut file, rename } = self;
        let committed = file.flush().and_then(|()| {
            let Some((name, target)) = rename else { return Ok(()) };
            file.get_ref().sync_all()?;
            drop(file);
            name.persist(target).map_err(|error| error.error)
        });
        committed.map_err(|error| Failure::io("write", path, &error))
    }
}
