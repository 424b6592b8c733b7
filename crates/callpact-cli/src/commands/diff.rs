//! `callpact diff`.

mod against;
mod compared;
mod locate;
mod parts;
mod revision;

use std::path::{Path, PathBuf};

use callpact::document::{Form, Tool};
use callpact::guard::Policy;
use callpact::{Limits, Schema, Value};
use callpact_analysis::diff::{AcceptedIds, Diff, Objects, ToolList, ToolsDiff};
use callpact_analysis::snapshot::Snapshot;
use callpact_contract::contract::Contract;

use self::against::AgainstOptions;
pub(crate) use self::compared::Compared;
use self::parts::{
    FileResult, ReportPart, all_parts, print_warnings, scope_of, unmatched_ids, withdraw_shared,
};
use crate::code::{Reference, compared_form};
use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::load::{SchemaFile, SchemaOptions, version_of};
use crate::output::Output;
use crate::policy::AliasOptions;
use crate::report_format::{Format, FormatOption, literal};

/// Show what a change to a schema or a tool list does, with a proof or a value that breaks
#[derive(clap::Args)]
#[command(
    override_usage = "callpact diff [OPTIONS] <OLD> <NEW>\n       callpact diff [OPTIONS] <CONTRACT>\n       \
        callpact diff [OPTIONS] --against <REF> <FILE>...",
    after_help = include_str!("help/diff.txt").trim_ascii_end()
)]
pub(crate) struct Args {
    /// The schemas or tools before and after the change, of which one may be - for standard input; or one contract
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The old version of a contract [default for one contract: the one before the new version]
    #[arg(long, value_name = "N", conflicts_with = "version")]
    from: Option<u32>,
    /// The new version of a contract [default for one contract: its newest]
    #[arg(long, value_name = "N", conflicts_with = "version")]
    to: Option<u32>,
    /// Let the breaking change with this id pass; may be repeated. With --against, ID@FILE is for one file only
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    accept: Vec<String>,
    /// The same for each id in this file, which has one a line, and comments after #
    #[arg(long, value_name = "FILE")]
    accept_file: Vec<PathBuf>,
    #[command(flatten)]
    aliases: AliasOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    git: AgainstOptions,
    #[command(flatten)]
    options: SchemaOptions,
}

/// How a diff is judged and shown.
#[derive(clap::Args)]
pub(crate) struct ReportOptions {
    /// Read objects as JSON Schema does, and not as `parse` does
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    pub(crate) format: FormatOption,
}

impl ReportOptions {
    pub(crate) fn objects(&self) -> Objects {
        if self.exact { Objects::Exact } else { Objects::AsParsed }
    }
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let format = args.report.format.chosen(out);
    Ok(args.run(format, out).unwrap_or_else(|failure| format.report(&failure, out)))
}

impl Args {
    fn run(&self, format: Format, out: &mut Output) -> Result<Exit, Failure> {
        let mut accepted = self.accepted()?;
        let mut warnings = Vec::new();
        let results = loop {
            let results = self.compare_all(&accepted)?;
            let withdrawn = withdraw_shared(&mut accepted, &all_parts(&results));
            if withdrawn.is_empty() {
                break results;
            }
            warnings.extend(withdrawn);
        };
        // An id may be for any of the files, and nothing is known of a file that could not be compared.
        let mut unmatched = unmatched_ids(accepted, &all_parts(&results));
        if results.iter().any(Result::is_err) {
            unmatched.clear();
        }
        let mut exits = Vec::new();
        for (result, file) in results.into_iter().zip(&self.files) {
            let name = file.to_string_lossy();
            match format {
                Format::Text if self.git.against.is_some() && self.files.len() > 1 => {
                    out.line(format_args!(
                        "{}== {}",
                        if exits.is_empty() { "" } else { "\n" },
                        one_line(&name)
                    ));
                }
                Format::Markdown if self.git.against.is_some() => {
                    out.line(format_args!("\n## {}\n", literal(&name)))
                }
                _ => {}
            }
            let (parts, new) = match result {
                Ok(found) => found,
                Err(failure) => {
                    exits.push(format.report(&failure, out));
                    continue;
                }
            };
            for ReportPart { mut compared, version, .. } in parts {
                exits.push(Exit::from_verdict(!compared.is_breaking()));
                compared.set_unmatched(Vec::new());
                match (format, version) {
                    (Format::Text, Some(number)) => {
                        out.line(format_args!("\n== {}, version {number}", one_line(&name)))
                    }
                    (Format::Markdown, Some(number)) => {
                        out.line(format_args!("\n## {}, version {number}\n", literal(&name)))
                    }
                    _ => {}
                }
                if format != Format::Json {
                    compared.print(format, &new.source, out);
                    continue;
                }
                let mut json = compared.to_json();
                if let Some(members) = json.as_object_mut() {
                    members.insert("unmatched", unmatched.clone().into());
                    members.extend(self.git.against.is_some().then(|| ("file", Value::from(&*name))));
                    members.extend(version.map(|number| ("version", Value::from(number))));
                }
                out.json(&json);
            }
        }
        // An id is stale as soon as its change is merged, which must not make the next run fail.
        warnings.extend(unmatched.into_iter().map(|id| ("no change has the accepted id", id)));
        print_warnings(&warnings, format, out);
        Ok(exits.into_iter().max_by_key(|exit| exit.code()).unwrap_or(Exit::Ok))
    }

    fn compare_all(&self, accepted: &AcceptedIds) -> Result<Vec<FileResult>, Failure> {
        let only = |(compared, file): (Compared, SchemaFile)| {
            vec![Ok((vec![ReportPart { compared, version: None, scope: String::new() }], file))]
        };
        Ok(match (&self.git.against, &self.files[..]) {
            (Some(_), [_, _, ..]) if self.git.renamed_from.is_some() => {
                return Err(Failure::usage("--renamed-from is for one FILE"));
            }
            (Some(revision), files) => {
                files.iter().map(|file| self.with_revision(revision, file, accepted)).collect()
            }
            (None, [contract]) => only(self.with_earlier_version(contract, accepted)?),
            (None, [old, new]) => only(self.with_other_file(old, new, accepted)?),
            (None, _) => return Err(Failure::usage("expected OLD and NEW, or one contract")),
        })
    }

    fn accepted(&self) -> Result<AcceptedIds, Failure> {
        let mut texts = self.accept.clone();
        for path in &self.accept_file {
            let bytes = Input::open(Some(path))?.bytes(Limits::default())?;
            let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
            let text = text.ok_or_else(|| Failure::usage(format_args!("{} is not UTF-8", path.display())))?;
            texts.push(text.trim_start_matches('\u{feff}').into());
        }
        Ok(AcceptedIds::read(&texts.join("\n")))
    }

    fn with_other_file(
        &self,
        old: &Path,
        new: &Path,
        accepted: &AcceptedIds,
    ) -> Result<(Compared, SchemaFile), Failure> {
        if old.as_os_str() == "-" && new == old {
            return Err(Failure::usage("only one of OLD and NEW can be standard input"));
        }
        let (old, new) = (self.options.open_compared(old)?, self.options.open_compared(new)?);
        Ok((self.compare((&old, self.from), (&new, self.to), accepted)?, new))
    }

    fn with_earlier_version(
        &self,
        path: &Path,
        accepted: &AcceptedIds,
    ) -> Result<(Compared, SchemaFile), Failure> {
        let file = self.options.open_compared(path)?;
        if file.form() != Form::Contract {
            let failure =
                Failure::usage(format_args!("{} is not a contract, so it has no versions", file.source.name));
            return Err(failure.with_hint("give OLD and NEW, or --against REF"));
        }
        let contract = file.contract()?;
        let numbers: Vec<_> = contract.versions().iter().map(|version| version.number()).collect();
        let to = self.to.or(self.options.version).or(numbers.last().copied()).unwrap_or_default();
        version_of(&contract, to)?;
        let Some(from) = self.from.or(numbers.iter().copied().rfind(|&number| number < to)) else {
            return Err(Failure::usage(format_args!("{} has no version before {to}", contract.name())));
        };
        Ok((self.compare((&file, Some(from)), (&file, Some(to)), accepted)?, file))
    }

    fn with_revision(&self, revision: &str, path: &Path, accepted: &AcceptedIds) -> FileResult {
        if path.as_os_str() == "-" {
            return Err(Failure::usage("--against needs a file, and not standard input"));
        }
        if Reference::in_argument(path).is_some() {
            return Err(Failure::usage("--against does not run the code of an earlier revision").with_hint(
                "commit what `callpact snapshot` or `callpact export` writes, and compare that file",
            ));
        }
        let new = self.options.open_compared(path)?;
        let scope = scope_of(path, None);
        let Some(old) = self.git.earlier(revision, path, &new, &self.options)? else {
            // A faulty file must not pass for being new.
            match new.form() {
                Form::Tools => Listed::read(&new)?.build_all()?,
                _ => drop(self.schema_of(&new, self.to)?),
            }
            return Ok((
                vec![ReportPart { compared: Compared::New(revision.into()), version: None, scope }],
                new,
            ));
        };
        let compared = self.compare((&old, self.from), (&new, self.to), &accepted.within(&scope))?;
        let mut parts = vec![ReportPart { compared, version: None, scope }];
        let picks_version = self.from.or(self.to).or(self.options.version).is_some();
        if old.form() == Form::Contract && new.form() == Form::Contract && !picks_version {
            parts.extend(self.changed_versions(path, &old, &new, accepted)?);
        }
        Ok((parts, new))
    }

    /// Each version of the contract `old` that differs in `new`, unless it is the `write` version of both.
    fn changed_versions(
        &self,
        path: &Path,
        old: &SchemaFile,
        new: &SchemaFile,
        accepted: &AcceptedIds,
    ) -> Result<Vec<ReportPart>, Failure> {
        let (before, after) = (old.contract()?, new.contract()?);
        let mut parts = Vec::new();
        for number in before.versions().iter().map(|version| version.number()) {
            if number == before.write() && number == after.write() {
                continue;
            }
            let (was, _) = version_schema(old, &before, number)?;
            let (is, start) = match after.version(number) {
                Some(_) => version_schema(new, &after, number)?,
                // A version that is gone takes no value.
                None => (
                    Schema::from_json_schema(&Value::from(false)).expect("`false` is a JSON Schema"),
                    callpact::Path::root().join("versions"),
                ),
            };
            let scope = scope_of(path, Some(number));
            let diff = Diff::accepting(&was, &is, self.report.objects(), &accepted.within(&scope));
            if diff.is_breaking() || !diff.changes.is_empty() {
                parts.push(ReportPart {
                    compared: Compared::Schemas(diff, start),
                    version: Some(number),
                    scope,
                });
            }
        }
        Ok(parts)
    }

    /// Compares two files, of each of which a version may be picked.
    fn compare(
        &self,
        (old, from): (&SchemaFile, Option<u32>),
        (new, to): (&SchemaFile, Option<u32>),
        accepted: &AcceptedIds,
    ) -> Result<Compared, Failure> {
        let objects = self.report.objects();
        if old.form() != Form::Tools || new.form() != Form::Tools || from.or(to).is_some() {
            if !self.aliases.pairs.is_empty() {
                return Err(Failure::usage("--alias needs two lists of tools"));
            }
            let ((was, _), (is, start)) = (self.schema_of(old, from)?, self.schema_of(new, to)?);
            return Ok(Compared::Schemas(Diff::accepting(&was, &is, objects, accepted), start));
        }
        let (mut was, mut is) = (Listed::read(old)?, Listed::read(new)?);
        add_aliases(&mut is.tools, &self.aliases)?;
        if let Some(name) = &self.options.tool {
            let picked = was.tools.iter().chain(&is.tools).filter(|tool| tool.names().any(|it| it == name));
            let names: Vec<_> = picked.flat_map(Tool::names).map(String::from).collect();
            // A tool that only one side has was added or removed, which is a result and no mistake.
            if was.keep_only(&names) + is.keep_only(&names) == 0 {
                new.tool()?;
            }
        }
        was.build_all()?;
        is.build_all()?;
        Ok(Compared::Tools(ToolsDiff::accepting(was.list(), is.list(), objects, accepted), is.tools))
    }

    /// The one schema of `file`, or that of its `version`, and where it stands in the file.
    fn schema_of(
        &self,
        file: &SchemaFile,
        version: Option<u32>,
    ) -> Result<(Schema, callpact::Path), Failure> {
        let root = callpact::Path::root();
        let start = match file.form() {
            Form::Contract => {
                let contract = file.contract()?;
                let number = version.map_or_else(|| file.version_in(&contract).map(|it| it.number()), Ok)?;
                return version_schema(file, &contract, number);
            }
            _ if version.is_some() => {
                return Err(Failure::usage(format_args!(
                    "--from and --to need a contract, and {} is not one",
                    file.source.name
                )));
            }
            Form::Tools => file.tool()?.input_path,
            Form::Definition => root.join("def"),
            Form::JsonSchema => root,
        };
        Ok((file.compared_schema()?, start))
    }
}

/// The schema of a version of `contract`, and where it stands in `file`.
fn version_schema(
    file: &SchemaFile,
    contract: &Contract,
    number: u32,
) -> Result<(Schema, callpact::Path), Failure> {
    let entry = callpact::Path::root().join("versions").join(number.to_string().as_str());
    let key = if file.source.document.value().at(&entry.join("def")).is_some() { "def" } else { "schema" };
    Ok((compared_form(version_of(contract, number)?.with_named_validators()).clone(), entry.join(key)))
}

/// Gives `tools` the old names that the options name.
pub(crate) fn add_aliases(tools: &mut [Tool], options: &AliasOptions) -> Result<(), Failure> {
    let policy = Policy { aliases: options.pairs.clone(), ..Policy::default() };
    policy.check_tools(tools).map_err(Failure::usage)?;
    for tool in tools {
        tool.aliases = policy.aliases_of(tool.names()).into_iter().map(Into::into).collect();
    }
    Ok(())
}

/// All that a tools file lists.
pub(crate) struct Listed<'f> {
    file: &'f SchemaFile,
    pub(crate) tools: Vec<Tool>,
    built_in: Vec<Value>,
}

impl<'f> Listed<'f> {
    pub(crate) fn read(file: &'f SchemaFile) -> Result<Self, Failure> {
        let document = file.source.document.value();
        let is_whole = Snapshot::check_version(document).and_then(|_| Snapshot::check_last_page(document));
        let tools = is_whole.and_then(|()| Tool::list(document));
        let tools = tools.map_err(|error| file.fault(error))?;
        Ok(Self { file, tools, built_in: Tool::built_in(document).into_iter().cloned().collect() })
    }

    pub(crate) fn list(&self) -> ToolList<'_> {
        ToolList { tools: &self.tools, built_in: &self.built_in, import: &self.file.import }
    }

    /// Leaves out the tools that have none of `names`, and gives the number left.
    pub(crate) fn keep_only(&mut self, names: &[String]) -> usize {
        self.built_in.clear();
        self.tools.retain(|tool| tool.names().any(|name| names.iter().any(|it| it == name)));
        self.tools.len()
    }

    /// Fails at the first schema that cannot be built.
    pub(crate) fn build_all(&self) -> Result<(), Failure> {
        let import = &self.file.import;
        for tool in &self.tools {
            tool.schema(import).and(tool.result_schema(import)).map_err(|error| self.file.fault(error))?;
        }
        Ok(())
    }
}
