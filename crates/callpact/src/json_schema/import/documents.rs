//! The documents that one import reads: its own, registered ones, files and the official metaschemas.

use std::cell::OnceCell;

use super::fault::{ImportFault, Result, fault, hinted, path_to};
use super::{Import, uri};
use crate::SchemaError;
use crate::check::quoted;
use crate::json::{Path, Value};

/// The most outside documents that one schema may lead to.
const MOST_DOCUMENTS: usize = 1000;

/// Owns the documents that are read on the way, while earlier ones stay borrowed.
#[derive(Default)]
pub(super) struct DocumentArena(OnceCell<Box<(Value, DocumentArena)>>);

pub(super) struct Outside<'a> {
    pub(super) value: &'a Value,
    pub(super) uri: String,
    /// Its path, if it is a file.
    file: Option<String>,
    /// The reference that first led to it.
    via: &'a Value,
}

/// `None` for the first document, or a position among the outside ones.
pub(super) type DocumentId = Option<usize>;

pub(super) struct Documents<'a> {
    pub(super) import: &'a Import,
    pub(super) first: &'a Value,
    pub(super) outside: Vec<Outside<'a>>,
    free: &'a DocumentArena,
}

impl<'a> Documents<'a> {
    pub(super) fn new(first: &'a Value, import: &'a Import, arena: &'a DocumentArena) -> Self {
        Self { import, first, outside: Vec::new(), free: arena }
    }

    /// Opens the document at `uri`, which `via` in the document `from` wrote as `written`.
    pub(super) fn open(
        &mut self,
        uri: &str,
        written: &str,
        via: &'a Value,
        from: DocumentId,
    ) -> Result<'a, usize> {
        let folder = from.map_or(Some(""), |from| self.outside[from].file.as_deref());
        let file = folder.map(|folder| uri::join_paths(folder, &uri::decode(written))).filter(|path| {
            !uri::has_scheme(written)
                && !uri::has_scheme(path)
                && !path.starts_with('/')
                && !path.contains('\\')
        });
        let same = |it: &Outside| it.uri == uri || file.is_some() && it.file == file;
        if let Some(known) = self.outside.iter().position(same) {
            return Ok(known);
        }
        if self.outside.len() == MOST_DOCUMENTS {
            return Err(fault(via, format!("the schema leads to more than {MOST_DOCUMENTS} documents")));
        }
        let import = self.import;
        let (value, file) = if let Some((_, value)) = import.documents.iter().rfind(|(name, _)| name == uri) {
            (&**value, None)
        } else if let Some(official) = official(uri) {
            (self.keep(official.into()), None)
        } else if let (Some(read), Some(path)) = (&import.read_file, file) {
            let value =
                read(&path).map_err(|why| fault(via, format!("cannot read {}: {why}", quoted(&path))))?;
            (self.keep(value), Some(path))
        } else {
            let message = format!("the document {} is not known, and nothing is fetched", quoted(uri));
            return Err(hinted(via, message, "copy it under `$defs` with that `$id`"));
        };
        self.outside.push(Outside { value, uri: uri.into(), file, via });
        Ok(self.outside.len() - 1)
    }

    fn keep(&mut self, value: Value) -> &'a Value {
        let (value, rest) = &**self.free.0.get_or_init(|| Box::new((value, DocumentArena::default())));
        self.free = rest;
        value
    }

    /// A fault in an outside document is shown at the reference in the first one that led there.
    #[cold]
    pub(super) fn explain(&self, ImportFault { mut at, mut message, hint }: ImportFault<'a>) -> SchemaError {
        let mut named = false;
        for document in self.outside.iter().rev() {
            let Some(path) = path_to(document.value, at) else { continue };
            if !std::mem::replace(&mut named, true) {
                let name = quoted(document.file.as_deref().unwrap_or(&document.uri));
                let place = if path.is_empty() { String::new() } else { format!(" at {path}") };
                message = format!("in {name}{place}: {message}");
            }
            at = document.via;
        }
        let mut error = SchemaError::new(path_to(self.first, at).unwrap_or_else(Path::root), message);
        error.hint = hint;
        error
    }
}

#[cfg(not(feature = "metaschemas"))]
fn official(_: &str) -> Option<&'static serde_json::Value> {
    None
}

#[cfg(feature = "metaschemas")]
fn official(uri: &str) -> Option<&'static serde_json::Value> {
    use referencing::meta;

    use crate::json_schema::draft::without_scheme;

    Some(match without_scheme(uri)?.strip_prefix("json-schema.org/draft")? {
        "-04/schema" => &meta::DRAFT4,
        "-06/schema" => &meta::DRAFT6,
        "-07/schema" => &meta::DRAFT7,
        "/2019-09/schema" => &meta::DRAFT201909,
        "/2019-09/meta/applicator" => &meta::DRAFT201909_APPLICATOR,
        "/2019-09/meta/content" => &meta::DRAFT201909_CONTENT,
        "/2019-09/meta/core" => &meta::DRAFT201909_CORE,
        "/2019-09/meta/format" => &meta::DRAFT201909_FORMAT,
        "/2019-09/meta/meta-data" => &meta::DRAFT201909_META_DATA,
        "/2019-09/meta/validation" => &meta::DRAFT201909_VALIDATION,
        "/2020-12/schema" => &meta::DRAFT202012,
        "/2020-12/meta/applicator" => &meta::DRAFT202012_APPLICATOR,
        "/2020-12/meta/content" => &meta::DRAFT202012_CONTENT,
        "/2020-12/meta/core" => &meta::DRAFT202012_CORE,
        "/2020-12/meta/format-annotation" => &meta::DRAFT202012_FORMAT_ANNOTATION,
        "/2020-12/meta/format-assertion" => &meta::DRAFT202012_FORMAT_ASSERTION,
        "/2020-12/meta/meta-data" => &meta::DRAFT202012_META_DATA,
        "/2020-12/meta/unevaluated" => &meta::DRAFT202012_UNEVALUATED,
        "/2020-12/meta/validation" => &meta::DRAFT202012_VALIDATION,
        _ => return None,
    })
}
