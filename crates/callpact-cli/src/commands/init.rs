//! `callpact init`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use callpact::document::Form;
use callpact::json_schema::Export;
use callpact::{Value, object};
use callpact_contract::contract::{Contract, write_variable};

use crate::failure::{Exit, Failure};
use crate::load::{SchemaFile, SchemaOptions};
use crate::output::Output;

const STARTER: &str = r#"    def:
      title: string
      priority: "'low' | 'medium' | 'high'"
      tags?: string[]
"#;

/// Start a contract file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  callpact init support-ticket
  callpact init forecast --from examples/forecast.schema.json")]
pub(crate) struct Args {
    /// The contract's name, which gives the file NAME.yaml, or the path of a .yaml file
    #[arg(default_value = "contract")]
    name: PathBuf,
    /// A definition, JSON Schema or tool to copy as version 1
    #[arg(long, value_name = "SCHEMA")]
    from: Option<PathBuf>,
    #[command(flatten)]
    options: SchemaOptions,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let is_file = args.name.extension().is_some_and(|it| it == "yaml" || it == "yml");
    let path = if is_file { args.name } else { args.name.with_added_extension("yaml") };
    let name = path.file_stem().and_then(|stem| stem.to_str()).map(|stem| stem.trim_end_matches(".contract"));
    let name = name.filter(|_| !path.is_dir()).ok_or_else(|| Failure::usage("give the contract a name"))?;
    let from = args.from.map(|path| args.options.open(&path)).transpose()?;
    let schema = from.as_ref().map_or_else(|| Ok(STARTER.to_owned()), first_version)?;
    let text = template(name, &schema, from.as_ref().map_or(Ok(false), SchemaFile::is_destructive)?);
    Contract::from_text(&text).map_err(Failure::usage)?;

    let created = OpenOptions::new().write(true).create_new(true).open(&path);
    created
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|it| Failure::io("create", &path, &it))?;
    if let Some(file) = &from {
        file.remark_on_own_checks(out)?;
    }
    if out.wants_json() {
        out.json(&object! { "contract" => name, "file" => path.display().to_string() });
    } else {
        out.line(format_args!("wrote {}", path.display()));
        out.remark("Describe version 1 there, then release it with `callpact check --update`.");
    }
    Ok(Exit::Ok)
}

/// The lines that give version 1 a copy of the file's schema. The file itself may change later.
fn first_version(file: &SchemaFile) -> Result<String, Failure> {
    // This form names a program's validators, so the program can later supply its own schema for the version.
    let schema = file.compared_schema()?;
    let entry = match file.form() {
        Form::Definition => file.source.document.value().clone(),
        _ => {
            object! { "schema" => schema.to_json_schema(&Export::default()).map_err(|error| file.fault(error))? }
        }
    };
    let members = entry.as_object().into_iter().flat_map(|members| members.iter());
    let parts = members.filter(|(key, _)| !key.starts_with('$'));
    Ok(parts
        .map(|(key, value)| format!("    {key}: {}\n", format!("{value:#}").replace('\n', "\n      ")))
        .collect())
}

fn template(name: &str, schema: &str, destructive: bool) -> String {
    let (variable, label) = (write_variable(name), Value::from(format!("{name}-v1")));
    let name = Value::from(name);
    format!(
        "\
contract: {name}
# version_key: schemaVersion  # the key in each stored value that holds its version
write: 1  # the version that the model is asked for; {variable} overrides it
sensitive: []  # paths in the newest version to mask in the ledger, such as /customerId
destructive: {destructive}
versions:
  1:
    prompt: {label}
{schema}  # A released version never changes. Add the next one, with the steps that lead to it:
  # 2:
  #   def: {{summary: string}}
  #   migrate:
  #     - move: {{from: /title, to: /summary}}
# invariants:  # CEL over the newest version; a value that breaks one goes to review
#   has-title: size(self.title) > 0
# decisions:  # outcomes that replay must keep
#   queue: \"self.priority == 'high' ? 'urgent' : 'normal'\"
"
    )
}
