//! The JSON Schema Test Suite.

use std::path::{Path, PathBuf};

use callpact::Schema;
use callpact::json_schema::{Draft, Import};
use callpact_testkit::{named_by, read};

use crate::{exports, json, json_files, verdict};

const DRAFTS: [(&str, Draft); 2] = [("draft7", Draft::V7), ("draft2020-12", Draft::V2020)];
const FORMATS: &str =
    "date-time date time duration email hostname ipv4 ipv6 uri uuid regex ecmascript-regex unknown";

fn with_remotes(mut import: Import, folder: &Path, uri: &str) -> Import {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let uri = format!("{uri}/{}", path.file_name().unwrap().display());
        import = if path.is_dir() {
            with_remotes(import, &path, &uri)
        } else {
            import.document(&uri, json(&read(path)))
        };
    }
    import
}

fn options(suite: &Path, draft: Draft) -> Import {
    with_remotes(Import::new().draft(draft).formats(false), &suite.join("remotes"), "http://localhost:1234")
}

/// Runs the files' tests on what `derive` makes of each schema. Gives their number, and the misses.
fn run(files: &[PathBuf], import: &Import, derive: impl Fn(Schema) -> Vec<Schema>) -> (usize, Vec<String>) {
    let (mut count, mut misses) = (0, Vec::new());
    for file in files {
        for group in json(&read(file)).as_array().unwrap() {
            let name = format!("{}: {}", file.file_name().unwrap().display(), group["description"]);
            match Schema::from_json_schema_with(&group["schema"], import) {
                Err(error) => misses.push(format!("{name}: {error}")),
                Ok(schema) => {
                    for schema in derive(schema) {
                        let tests = group["tests"].as_array().unwrap();
                        count += tests.len();
                        let wrong = tests
                            .iter()
                            .filter(|it| Some(verdict(&schema, &it["data"])) != it["valid"].as_bool());
                        misses.extend(wrong.map(|test| format!("{name}: {}", test["description"])));
                    }
                }
            }
        }
    }
    (count, misses)
}

#[callpact_testkit::needs(CALLPACT_SUITE)]
#[test]
fn every_required_test_passes() {
    let suite = named_by("CALLPACT_SUITE");
    for ((folder, draft), count) in DRAFTS.into_iter().zip([927, 1299]) {
        let files = json_files(&suite.join("tests").join(folder));
        assert_eq!(run(&files, &options(&suite, draft), |schema| vec![schema]), (count, vec![]), "{folder}");
    }
}

#[callpact_testkit::needs(CALLPACT_SUITE)]
#[test]
fn the_optional_tests_pass_apart_from_content() {
    let suite = named_by("CALLPACT_SUITE");
    for (folder, draft) in DRAFTS {
        let mut files = json_files(&suite.join("tests").join(folder).join("optional"));
        files.retain(|file| !file.ends_with("content.json"));
        let (count, misses) = run(&files, &options(&suite, draft), |schema| vec![schema]);
        println!("{folder}: {count} optional tests");
        assert!(count > 100 && misses.is_empty(), "{folder}: {misses:#?}");
    }
}

#[callpact_testkit::needs(CALLPACT_SUITE)]
#[test]
fn the_tests_of_each_asserted_format_pass() {
    let suite = named_by("CALLPACT_SUITE");
    for (folder, draft) in DRAFTS {
        let mut files = json_files(&suite.join("tests").join(folder).join("optional/format"));
        files.retain(|file| FORMATS.split(' ').any(|name| file.file_stem().unwrap() == name));
        let (count, misses) = run(&files, &Import::new().draft(draft), |schema| vec![schema]);
        println!("{folder}: {count} format tests");
        assert!(count > 300 && misses.is_empty(), "{folder}: {misses:#?}");
    }
}

#[callpact_testkit::needs(CALLPACT_SUITE)]
#[test]
fn exporting_and_importing_again_changes_no_verdict() {
    let suite = named_by("CALLPACT_SUITE");
    let again = |schema: Schema| {
        let written = exports().into_iter().filter_map(|export| match schema.to_json_schema(&export) {
            Err(error) if error.message.starts_with("draft-07 cannot say") => None,
            written => Some(written.unwrap()),
        });
        written.map(|it| Schema::from_json_schema_with(&it, &Import::new().formats(false)).unwrap()).collect()
    };
    for (folder, draft) in DRAFTS {
        let (count, misses) =
            run(&json_files(&suite.join("tests").join(folder)), &options(&suite, draft), again);
        assert!(count > 2700 && misses.is_empty(), "{folder}: {count} {misses:#?}");
    }
}
