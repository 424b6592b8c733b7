//! `callpact snapshot`.

use std::path::{Path, PathBuf};

use callpact::document::{Form, Tool};
use callpact::json_schema::Import;
use callpact::object;
use callpact_analysis::snapshot::{Snapshot, VERSION_KEY};
use callpact_http::Limits;
use callpact_mcp::{MESSAGE_LIMIT, http, stdio};

use super::diff::{Compared, Listed, ReportOptions, add_aliases};
use crate::failure::{Exit, Failure};
use crate::load::{SchemaOptions, Source};
use crate::output::Output;
use crate::policy::AliasOptions;
use crate::replace::write_file;
use crate::server::ServerOptions;

/// Write a tool list in one spelling to keep in git, or check that the tools still match it
#[derive(clap::Args)]
#[command(
    after_help = include_str!("help/snapshot.txt").trim_ascii_end()
)]
pub(crate) struct Args {
    /// Tools in any provider's shape, in JSON or YAML; - for standard input; or the URL of an MCP server
    #[arg(required_unless_present_any = ["server", "url"], conflicts_with_all = ["server", "url"])]
    source: Option<PathBuf>,
    /// The snapshot's file [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write nothing, and fail with the diff if the tools differ from the file
    #[arg(long, requires = "out")]
    check: bool,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    aliases: AliasOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    options: SchemaOptions,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let (snapshot, import) = match &args.source {
        Some(path) if let Some(url) = path.to_str().filter(|it| is_url(it)) => {
            of_server(&args.server.with_url(url), &args.options, &args.aliases)?
        }
        Some(path) => of_file(path, &args.options, &args.aliases)?,
        None => of_server(&args.server, &args.options, &args.aliases)?,
    };
    match &args.out {
        Some(path) if args.check => check(&snapshot, path, &args.report, &import, out),
        Some(path) => write(&snapshot, path, out),
        None => {
            out.document(&snapshot.to_json());
            Ok(Exit::Ok)
        }
    }
}

fn is_url(source: &str) -> bool {
    source.starts_with("http://") || source.starts_with("https://")
}

fn of_file(
    path: &Path,
    options: &SchemaOptions,
    aliases: &AliasOptions,
) -> Result<(Snapshot, Import), Failure> {
    let file = options.open(path)?;
    if file.form() != Form::Tools {
        let failure = Failure::usage(format_args!("{}: expected tools", file.source.name));
        return Err(failure.with_hint("to compare two schemas, use `callpact diff`"));
    }
    let mut listed = Listed::read(&file)?;
    add_aliases(&mut listed.tools, aliases)?;
    if options.tool.is_some() {
        listed.keep_only(&[file.tool()?.name.into()]);
    }
    listed.build_all()?;
    let list = listed.list();
    Ok((Snapshot::new(list.tools, list.built_in, list.import), list.import.clone()))
}

/// A server's schemas are kept as it lists them, even if they are faulty.
fn of_server(
    server: &ServerOptions,
    options: &SchemaOptions,
    aliases: &AliasOptions,
) -> Result<(Snapshot, Import), Failure> {
    let listed = match server.remote(Limits { max_body: MESSAGE_LIMIT, ..Limits::DEFAULT })? {
        Some(remote) => http::list_tools(remote, server.patience()),
        None => stdio::list_tools(server.command()?(), server.patience()),
    };
    let listed = listed.map_err(Failure::usage)?;
    let fault = |error| Failure::usage(format_args!("the server's list of tools: {error}"));
    let mut tools = Tool::list(&object! { "tools" => listed }).map_err(fault)?;
    add_aliases(&mut tools, aliases)?;
    if let Some(name) = &options.tool {
        tools = vec![Tool::pick(&tools, Some(name)).map_err(fault)?.clone()];
    }
    Ok((Snapshot::new(&tools, &[], &Import::new()), Import::new().formats(!options.no_formats)))
}

fn check(
    snapshot: &Snapshot,
    path: &Path,
    report: &ReportOptions,
    import: &Import,
    out: &mut Output,
) -> Result<Exit, Failure> {
    const HINT: &str = "run the command without --check";
    let stored = Source::read(path).map_err(|failure| {
        if path.exists() { failure } else { failure.with_hint(format_args!("to write it, {HINT}")) }
    })?;
    let known = Snapshot::read(stored.document.value()).map_err(|error| stored.fault(error))?;
    let diff = known.diff(snapshot, report.objects(), import);
    let (is_same, is_breaking) = (diff.tools.is_empty(), diff.is_breaking());
    let listed = Tool::list(stored.document.value()).unwrap_or_default();
    Compared::Tools(diff, listed).print(report.format.chosen(out), &stored, out);
    if !is_same {
        out.remark(format_args!("{} is out of date; to accept the changes, {HINT}", stored.name));
    }
    Ok(Exit::from_verdict(is_same && !is_breaking))
}

fn write(snapshot: &Snapshot, path: &Path, out: &mut Output) -> Result<Exit, Failure> {
    if path.metadata().is_ok_and(|about| about.is_file() && about.len() > 0) {
        let is_snapshot = match Source::read(path) {
            Ok(stored) => {
                Snapshot::check_version(stored.document.value()).map_err(|error| stored.fault(error))?
            }
            // Writing it anew is how a merge conflict in a snapshot is settled.
            Err(_) => std::fs::read_to_string(path).is_ok_and(|text| text.contains(VERSION_KEY)),
        };
        if !is_snapshot {
            let failure =
                Failure::usage(format_args!("{} is not a snapshot, and would be lost", path.display()));
            return Err(failure.with_hint("name another file, or delete it first"));
        }
    }
    write_file(path, &snapshot.to_text())?;
    let count = snapshot.tools().len();
    if out.wants_json() {
        out.json(&object! { "file" => &*path.to_string_lossy(), "tools" => count });
    } else {
        out.remark(format_args!(
            "wrote {count} tool{} to {}",
            if count == 1 { "" } else { "s" },
            path.display()
        ));
    }
    Ok(Exit::Ok)
}
