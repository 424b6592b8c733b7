//! Schemas, tools and contracts that live in a program's code.
//!
//! The npm package and the wheel run the command inside their own process, and give it a [`Package`] that
//! imports modules. So the command works on the very schemas that the library would build, and their validators
//! and functions run. Code is loaded for a [`Reference`] among the arguments, and for nothing else.

mod exported;
mod process;
mod reference;
mod terms;

use std::path::Path;
use std::sync::OnceLock;

pub use exported::Exported;
pub(crate) use exported::{Content, InCode, OwnTool};
pub use reference::{CodeLanguage, Reference};
pub use terms::{OwnSchema, OwnTerms, no_verdict};
pub(crate) use terms::{compared_form, has_own_checks};

use crate::failure::Failure;

/// The npm package or the wheel, in whose process the command runs.
pub struct Package {
    /// The language that it loads.
    pub language: CodeLanguage,
    /// The whole path of the program that starts this command, if there is one.
    pub program: Option<String>,
    /// The script that `program` must be given, where that is an interpreter.
    pub script: Option<String>,
    /// Imports a reference's module, and describes what the name stands for.
    pub load: Load,
}

type Load = Box<dyn Fn(&Reference<'_>) -> Exported + Send + Sync>;

/// There is one for the process, as there is one set of standard streams.
static PACKAGE: OnceLock<Package> = OnceLock::new();

impl Package {
    /// Gives the process over to the command.
    pub(crate) fn install(self) {
        process::undo_runtime_setup();
        PACKAGE.get_or_init(|| self);
    }

    /// The package that the command runs in, unless it is the plain binary.
    pub(crate) fn current() -> Option<&'static Self> {
        PACKAGE.get()
    }
}

/// Runs the code that `reference` names. `shown` is the reference as it was written.
pub(crate) fn load(reference: &Reference<'_>, shown: &str) -> Result<InCode, Failure> {
    let Some(package) = Package::current().filter(|package| package.language == reference.language) else {
        let (language, remedy) = match reference.language {
            CodeLanguage::JavaScript => ("JavaScript", "`npm install callpact`, and run `npx callpact`"),
            CodeLanguage::Python => ("Python", "`pip install callpact`, and run `python -m callpact`"),
        };
        let message = format!("{shown} is not a file, and this build of callpact cannot load {language}");
        return Err(Failure::usage(message).with_hint(format_args!("in the code's own project, {remedy}")));
    };
    if reference.is_file {
        std::fs::metadata(reference.module).map_err(|error| Failure::io("read", reference.module, &error))?;
    }
    let exported = process::shielded(|| (package.load)(reference))
        .map_err(|error| Failure::usage(format_args!("cannot load {shown}: {error}")))?;
    InCode::read(exported, reference.name).map_err(|failure| failure.about(shown))
}

/// Refuses a source file that is given with no name in it. Read as YAML, it could pass for a schema that takes anything.
pub(crate) fn refuse_source_file(path: &Path) -> Result<(), Failure> {
    let Some(language) = CodeLanguage::of_file(path) else { return Ok(()) };
    let is_code = |text: String| text.parse::<callpact::Value>().is_err();
    if !path.is_file() || !std::fs::read_to_string(path).is_ok_and(is_code) {
        return Ok(());
    }
    let (path, separator) = (path.display(), language.separator());
    Err(Failure::usage(format_args!("{path} is code, which is run only when a name in it is asked for"))
        .with_hint(format_args!("write {path}{separator}NAME")))
}
