//! Schema files in any form, and the references to code that stand in for them.

use std::path::{Path, PathBuf};

use callpact::document::{Document, Form, Syntax, Tool};
use callpact::guard::{Guard, Policy};
use callpact::json_schema::{Draft, Import};
use callpact::mask::Mask;
use callpact::{Limits, Schema, SchemaError, Value};
use callpact_contract::contract::{Contract, Environment, Loader, Version};
use callpact_contract::gate::project::shown;

use crate::code::{self, Content, InCode, OwnTerms, OwnTool, Reference};
use crate::failure::Failure;
use crate::identity::same_file;
use crate::input::Input;
use crate::output::Output;
use crate::place::Place;

/// A JSON or YAML file.
pub(crate) struct Source {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) document: Document,
}

impl Source {
    /// Reads the file at `path`, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let mut input = Input::open(Some(path))?;
        let bytes = input.bytes(Limits::default())?;
        Self::of_bytes(input.name, path, &bytes)
    }

    /// Reads the file at `path` in `files`.
    fn read_within(files: &impl Environment, path: &Path, name: String) -> Result<Self, Failure> {
        let bytes = files.schema_file(path).map_err(|error| Failure::io("read", path, &error))?;
        Self::of_bytes(name, path, &bytes)
    }

    fn of_bytes(name: String, path: &Path, bytes: &[u8]) -> Result<Self, Failure> {
        match Document::read(bytes, Syntax::of_file(path)) {
            Ok(document) => Ok(Self { name, document }),
            Err(error) => {
                let failure = Failure::usage(format_args!("{name}: {error}"));
                let Ok(text) = str::from_utf8(bytes) else { return Err(failure) };
                Err(failure.at(Place::new(
                    &name,
                    text,
                    error.offset..text.ceil_char_boundary(error.offset + 1),
                )))
            }
        }
    }

    /// The file that would hold `value`.
    fn of_value(name: String, value: &Value) -> Result<Self, Failure> {
        let document = Document::read(&format!("{value:#}"), Syntax::Json);
        Ok(Self { document: document.map_err(|error| Failure::usage(error).about(&name))?, name })
    }

    /// A mistake in this file, shown at its place.
    pub(crate) fn fault(&self, error: SchemaError) -> Failure {
        let Self { name, document } = self;
        let failure = if error.path.is_empty() {
            Failure::usage(format_args!("{name}: {}", error.message))
        } else {
            let place = Place::new(name, document.text(), document.locate_error(&error));
            Failure::usage(format_args!("{name}: at {}: {}", error.path, error.message)).at(place)
        };
        error.hint.into_iter().fold(failure, Failure::with_hint)
    }
}

/// The options that say how a schema file is read.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct SchemaOptions {
    /// The tool to use, where the file has several
    #[arg(long, help_heading = "Schema", value_name = "NAME")]
    pub(crate) tool: Option<String>,
    /// The version to use, where the file is a contract [default: the one it writes]
    #[arg(long, help_heading = "Schema", value_name = "N")]
    pub(crate) version: Option<u32>,
    /// The draft of a JSON Schema with no $schema: 4, 6, 7, 2019-09 or 2020-12
    #[arg(long, help_heading = "Schema")]
    pub(crate) draft: Option<Draft>,
    /// Take JSON Schema's formats as remarks, and do not check them
    #[arg(long, help_heading = "Schema")]
    pub(crate) no_formats: bool,
}

impl SchemaOptions {
    /// Reads the file at `path`, or loads the code that it is a reference to. A file's schemas are built when
    /// they are asked for.
    pub(crate) fn open(&self, path: &Path) -> Result<SchemaFile, Failure> {
        let Some(reference) = Reference::in_argument(path) else {
            code::refuse_source_file(path)?;
            return self.with_source(Source::read(path)?, path.to_owned(), None);
        };
        let name = path.display().to_string();
        let code = code::load(&reference, &name)?;
        if let Some(file) = code.contract().and_then(Contract::file).map(Path::to_owned) {
            let source = Source { name: shown(&file), ..Source::read(&file)? };
            return self.with_source(source, file, Some(code));
        }
        let document = code.document().map_err(|failure| failure.about(&name))?;
        self.with_source(Source::of_value(name, &document)?, code.module.clone(), Some(code))
    }

    /// [`open`](Self::open) for `diff`, which must know of the checks that a program has beside JSON Schema's.
    pub(crate) fn open_compared(&self, path: &Path) -> Result<SchemaFile, Failure> {
        let mut file = self.open(path)?;
        if let Some(code @ InCode { content: Content::Tools(_), .. }) = &file.code {
            file.source = Source::of_value(file.source.name, &code.compared_tools()?)?;
        }
        Ok(file)
    }

    fn with_source(
        &self,
        source: Source,
        path: PathBuf,
        code: Option<InCode>,
    ) -> Result<SchemaFile, Failure> {
        if self.version.is_some() && source.document.form() != Form::Contract {
            return Err(Failure::usage(format_args!(
                "--version needs a contract, and {} is not one",
                source.name
            )));
        }
        let folder = path.parent().map(PathBuf::from).unwrap_or_default();
        let loader = if path.is_file() { Loader::new().file(&path) } else { Loader::new().folder(&folder) };
        let import = Import::new().draft(self.draft).formats(!self.no_formats).files(move |relative| {
            let path = folder.join(relative);
            // A pipe or a device could keep the command waiting for ever.
            if path.as_os_str() == "-" || path.metadata().is_ok_and(|about| !about.is_file()) {
                return Err("it is not a regular file".into());
            }
            Source::read(&path).map(|source| source.document.into_value()).map_err(Failure::into_message)
        });
        let loader = loader.import(import.clone());
        Ok(SchemaFile { source, path, code, loader, import, options: self.clone() })
    }
}

impl SchemaOptions {
    /// [`open`](Self::open) for a file that `files` has, as it has all those that the file refers to.
    pub(crate) fn open_within(
        &self,
        files: impl Environment + Clone + 'static,
        path: &Path,
        name: String,
    ) -> Result<SchemaFile, Failure> {
        let source = Source::read_within(&files, path, name)?;
        let folder = path.parent().map(PathBuf::from).unwrap_or_default();
        let loader = Loader::within(files.clone()).folder(&folder);
        let import = Import::new().draft(self.draft).formats(!self.no_formats).files(move |relative| {
            let source = Source::read_within(&files, &folder.join(relative), relative.into());
            source.map(|source| source.document.into_value()).map_err(Failure::into_message)
        });
        let loader = loader.import(import.clone());
        Ok(SchemaFile { source, path: path.into(), code: None, loader, import, options: self.clone() })
    }
}

/// The version of `contract` that an option names.
pub(crate) fn version_of(contract: &Contract, number: u32) -> Result<&Version, Failure> {
    contract.version(number).ok_or_else(|| {
        let known: Vec<_> = contract.versions().iter().map(|version| version.number().to_string()).collect();
        let failure = Failure::usage(format_args!("{} has no version {number}", contract.name()));
        failure.with_hint(format_args!("its versions are {}", known.join(", ")))
    })
}

/// A definition, a JSON Schema, tools or a contract.
///
/// For a reference to code, `source` has only what JSON can say. So values must be judged by what its methods give.
pub(crate) struct SchemaFile {
    pub(crate) source: Source,
    /// The file itself. For a reference it is the contract's own file if there is one, and else the module's.
    pub(crate) path: PathBuf,
    code: Option<InCode>,
    /// How its JSON Schemas are read: the draft, formats, and files beside it.
    pub(crate) import: Import,
    loader: Loader,
    options: SchemaOptions,
}

impl SchemaFile {
    pub(crate) fn form(&self) -> Form {
        self.source.document.form()
    }

    /// A mistake in this file, shown at its place.
    pub(crate) fn fault(&self, error: SchemaError) -> Failure {
        self.source.fault(error)
    }

    /// The one schema that the options pick, with a program's own validators.
    pub(crate) fn schema(&self) -> Result<Schema, Failure> {
        if let Some(tool) = self.own_tool()? {
            tool.check_can_judge().map_err(|error| self.fault(error))?;
        }
        self.own_terms()?.map_or_else(|| self.listed_schema(), |terms| Ok(terms.checked().clone()))
    }

    /// The same as a model is shown it.
    pub(crate) fn shown_schema(&self) -> Result<Schema, Failure> {
        self.own_terms()?.map_or_else(|| self.listed_schema(), |terms| Ok(terms.shown().clone()))
    }

    /// The same for `diff`, of a file from [`SchemaOptions::open_compared`].
    pub(crate) fn compared_schema(&self) -> Result<Schema, Failure> {
        match self.own_terms()? {
            Some(terms) => Ok(terms.compared().clone()),
            None => Ok(code::compared_form(&self.listed_schema()?).clone()),
        }
    }

    /// Says so if JSON Schema that is written for that schema takes more than the program does.
    pub(crate) fn remark_on_own_checks(&self, out: &mut Output) -> Result<(), Failure> {
        let is_hidden = self.own_tool()?.is_some_and(|tool| tool.check_can_judge().is_err());
        if self.code.is_some() && (is_hidden || code::has_own_checks(&self.compared_schema()?)) {
            let name = &self.source.name;
            out.remark(format_args!(
                "{name} has checks of its own, which a copy in JSON Schema does not run"
            ));
        }
        Ok(())
    }

    /// The program's own tool that the options pick.
    fn own_tool(&self) -> Result<Option<&OwnTool>, Failure> {
        match &self.code {
            Some(code) if self.form() == Form::Tools => Ok(code.tool(&self.tool()?.name)),
            _ => Ok(None),
        }
    }

    /// What the program has behind the one schema that the options pick, unless they pick a contract's version.
    fn own_terms(&self) -> Result<Option<&OwnTerms>, Failure> {
        match self.code.as_ref().map(|code| &code.content) {
            Some(Content::Terms(terms @ OwnTerms::Schema(_))) if !self.picks_tool() => Ok(Some(terms)),
            _ => Ok(self.own_tool()?.and_then(|tool| tool.terms.as_ref())),
        }
    }

    /// The file that `source` was read from, for a command that edits it.
    pub(crate) fn path_to_edit(&self) -> Result<&Path, Failure> {
        if self.code.is_some() && self.own_contract().and_then(Contract::file).is_none() {
            let message = format!("{} is written in code, which the command does not edit", self.source.name);
            return Err(Failure::usage(message).with_hint("leave out the option that writes"));
        }
        Ok(&self.path)
    }

    /// Whether it was read from the file at `path`, which an output must then not replace.
    pub(crate) fn is_from(&self, path: &Path) -> bool {
        same_file(path, &self.path) || self.code.as_ref().is_some_and(|code| same_file(path, &code.module))
    }

    /// The contract as a program has built it, with its schemas and functions.
    pub(crate) fn own_contract(&self) -> Option<&Contract> {
        self.code.as_ref()?.contract()
    }

    fn listed_schema(&self) -> Result<Schema, Failure> {
        if self.form() == Form::Tools {
            return self.tool()?.schema(&self.import).map_err(|error| self.fault(error));
        }
        if self.form() == Form::Contract {
            return self.of_version(Version::schema);
        }
        let schema = self.source.document.schema(self.options.tool.as_deref(), &self.import);
        schema.map_err(|error| self.fault(error))
    }

    /// The same for checking values: those of a contract may also hold its version key.
    pub(crate) fn schema_for_values(&self) -> Result<Schema, Failure> {
        if self.form() == Form::Contract { self.of_version(Version::stamped_schema) } else { self.schema() }
    }

    fn of_version(&self, pick: fn(&Version) -> &Schema) -> Result<Schema, Failure> {
        Ok(pick(self.version_in(&self.contract()?)?).clone())
    }

    /// The version that the options pick of `contract`, which is this file's.
    pub(crate) fn version_in<'c>(&self, contract: &'c Contract) -> Result<&'c Version, Failure> {
        if self.picks_tool() {
            return Err(Failure::usage(format_args!(
                "--tool needs tools, and {} is a contract",
                self.source.name
            )));
        }
        version_of(contract, self.options.version.unwrap_or(contract.write()))
    }

    /// Whether `--tool` is given.
    pub(crate) fn picks_tool(&self) -> bool {
        self.options.tool.is_some()
    }

    /// The file's name without its folder and extensions, or the last name of a reference.
    pub(crate) fn stem(&self) -> &str {
        if let Some(code) = &self.code {
            return &code.name;
        }
        Path::new(&self.source.name).file_prefix().and_then(|stem| stem.to_str()).unwrap_or("output")
    }

    /// What is sensitive in the values of the schema.
    pub(crate) fn mask(&self) -> Result<Mask, Failure> {
        if self.form() != Form::Contract {
            let paths = self.own_tool()?.map_or(&[][..], |tool| &tool.sensitive);
            let of_contract = match self.own_terms()? {
                Some(OwnTerms::Contract(contract)) => contract.sensitive(contract.write()),
                _ => &[],
            };
            let of_all = self.code.as_ref().map_or(&[][..], |code| &code.policy.sensitive);
            return Ok(Mask::new(&self.schema()?, &[paths, of_contract, of_all].concat()));
        }
        let contract = self.contract()?;
        let version = self.version_in(&contract)?;
        Ok(Mask::new(version.stamped_schema(), contract.sensitive(version.number())))
    }

    /// The contract that the file holds. Each of its mistakes is shown at its place.
    pub(crate) fn contract(&self) -> Result<Contract, Failure> {
        self.contract_within(Limits::default())
    }

    /// The same, with other limits on its values.
    pub(crate) fn contract_within(&self, limits: Limits) -> Result<Contract, Failure> {
        if let Some(contract) = self.own_contract() {
            if limits != Limits::default() {
                return Err(Failure::usage("a contract that is built in code keeps its own limits")
                    .with_hint("leave out --max-bytes, --max-depth and --max-errors"));
            }
            return Ok(contract.clone());
        }
        if self.code.is_some() && self.form() != Form::Contract {
            return Err(Failure::usage(format_args!("{} is not a contract", self.source.name)));
        }
        self.loader.clone().limits(limits).document(&self.source.document).map_err(|error| {
            let faults = error.mistakes.into_iter().map(|mistake| self.fault(mistake.error));
            let show_earlier = |earlier: Failure, later| {
                _ = earlier.report();
                later
            };
            faults.reduce(show_earlier).expect("a contract that cannot be read has a mistake")
        })
    }

    /// Whether the file says that calls of that schema cannot be undone.
    pub(crate) fn is_destructive(&self) -> Result<bool, Failure> {
        Ok(match self.form() {
            Form::Tools => self.tool()?.is_destructive(),
            Form::Contract => self.contract()?.destructive(),
            Form::Definition | Form::JsonSchema => false,
        })
    }

    fn with_own_policy(&self, policy: Policy) -> Policy {
        match &self.code {
            Some(code) => code.added_to(policy),
            None => policy,
        }
    }

    /// The guard of all its tools, with a program's own validators and options.
    pub(crate) fn guard(&self, policy: Policy) -> Result<Guard, Failure> {
        let policy = self.with_own_policy(policy);
        let built = match &self.code {
            Some(code @ InCode { content: Content::Tools(_), .. }) => {
                code.offers(&policy, &self.import).and_then(|offers| Guard::new(offers, policy))
            }
            _ => Guard::from_list(self.source.document.value(), &self.import, policy),
        };
        built.map_err(|error| self.fault(error))
    }

    /// The same for only the tool that `--tool` names, or the only one.
    pub(crate) fn guard_of_one(&self, policy: Policy) -> Result<Guard, Failure> {
        let (policy, tool, all) = (self.with_own_policy(policy), self.tool()?, self.all_tools()?);
        policy.check_tools(&all).map_err(Failure::usage)?;
        let offer = match self.own_tool()? {
            Some(own) => own.offer(&policy, &self.import),
            None => policy.offer(&tool, &self.import),
        };
        let guard = offer
            .and_then(|offer| Guard::new([offer], policy.narrowed_to(&tool.names().collect::<Vec<_>>())));
        guard.map_err(|error| self.fault(error))
    }

    /// Every tool, or the one that `--tool` names.
    pub(crate) fn tools(&self) -> Result<Vec<Tool>, Failure> {
        if self.options.tool.is_some() { Ok(vec![self.tool()?]) } else { self.all_tools() }
    }

    /// The tool that `--tool` names, or the only one.
    pub(crate) fn tool(&self) -> Result<Tool, Failure> {
        Tool::pick(&self.all_tools()?, self.options.tool.as_deref()).cloned().map_err(|mut error| {
            error.hint = error.hint.map(|hint| format!("with --tool, {hint}"));
            self.fault(error)
        })
    }

    /// Every tool, whatever `--tool` says.
    pub(crate) fn all_tools(&self) -> Result<Vec<Tool>, Failure> {
        Tool::list(self.source.document.value()).map_err(|error| self.fault(error))
    }
}
