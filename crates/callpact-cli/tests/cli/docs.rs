//! The `console` blocks of the README and docs.
//!
//! A page's commands run in one shell, in a copy of the examples, or for a guide in an empty folder.
//! Set `CALLPACT_PAGE` to part of a page's name to run that page alone.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use callpact_docs::{Block, folder_for, pages_with, repository};

const END_OF_OUTPUT: &str = "<end of output>";

struct Step<'a> {
    line: usize,
    command: String,
    expected: Vec<&'a str>,
}

/// A command follows `$ `, and goes on after a backslash or on lines that start with `> `.
/// A block that names a file is one command, which writes that file.
fn steps(block: &Block) -> Vec<Step<'_>> {
    if let Some(file) = block.file() {
        let command = format!("cat > '{file}' <<'END_OF_FILE'\n{}\nEND_OF_FILE", block.lines.join("\n"));
        return vec![Step { line: block.line, command, expected: Vec::new() }];
    }
    let mut steps: Vec<Step> = Vec::new();
    for (line, text) in (block.line + 1..).zip(&block.lines) {
        if let Some(command) = text.strip_prefix("$ ") {
            steps.push(Step { line, command: command.into(), expected: Vec::new() });
            continue;
        }
        let step = steps.last_mut().unwrap_or_else(|| panic!("line {line}: output before any command"));
        match text.strip_prefix("> ").or(step.command.ends_with('\\').then_some(text)) {
            Some(more) if step.expected.is_empty() => step.command += &format!("\n{more}"),
            _ => step.expected.push(text),
        }
    }
    steps
}

/// What each step prints, on both streams.
fn run(page: &str, steps: &[Step]) -> Vec<String> {
    let mut script = String::from("exec 2>&1\n");
    for Step { command, .. } in steps {
        // The status is put back for a following `echo $?`.
        script += &format!("{command}\n__status=$?; printf '{END_OF_OUTPUT}'; (exit $__status)\n");
    }
    let built = Path::new(env!("CARGO_BIN_EXE_callpact")).parent().unwrap().to_owned();
    let path = env::join_paths([built].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let folder = folder_for(page);
    let mut shell = Command::new("bash");
    // The README's first command builds the binary, which is built already.
    let cargo = r#"cargo() { [ "$1 $2 $3" = "run -q --" ] && shift 3 && callpact "$@"; }; "#;
    shell
        .args(["-c", &[cargo, &script].concat()])
        .current_dir(&folder)
        .env("PATH", path.unwrap())
        .stdin(Stdio::null());
    let printed = shell.output().unwrap().stdout;
    String::from_utf8_lossy(&printed).split(END_OF_OUTPUT).map(String::from).collect()
}

/// `...` stands for any lines where it is alone, and for any text inside a line.
fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match (expected, actual) {
        ([any, rest @ ..], _) if any.trim() == "..." => {
            (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..]))
        }
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern.trim_end(), line.trim_end()) && matches(patterns, lines)
        }
        _ => expected.is_empty() && actual.is_empty(),
    }
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|end| line_matches(rest, end))
}

fn faults(page: &str, blocks: &[Block]) -> Vec<String> {
    let steps: Vec<_> = blocks.iter().flat_map(steps).collect();
    let outputs = run(page, &steps);
    let fault = |(index, Step { line, command, expected }): (usize, &Step)| {
        let actual = outputs.get(index).map_or("(the shell had ended)", |output| output.trim_end());
        let expected = expected.join("\n");
        let agrees = matches(&Vec::from_iter(expected.trim_end().lines()), &Vec::from_iter(actual.lines()));
        (!agrees)
            .then(|| format!("{page}:{line}: $ {command}\n-- the page:\n{expected}\n-- printed:\n{actual}\n"))
    };
    steps.iter().enumerate().filter_map(fault).collect()
}

#[test]
fn console_blocks_print_what_they_show() {
    let mut pages =
        pages_with(&repository(), |block| block.language() == "console" || block.file().is_some());
    let chosen = env::var("CALLPACT_PAGE").unwrap_or_default();
    pages.retain(|(name, blocks)| name.contains(&chosen) && !blocks.is_empty());
    assert!(!pages.is_empty(), "no page has a console block");
    let faults: Vec<_> = std::thread::scope(|scope| {
        let runs: Vec<_> = pages.iter().map(|(name, blocks)| scope.spawn(|| faults(name, blocks))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn only_output_that_differs_is_a_fault() {
    let count = |text: &str| {
        let lines = text.lines().map(String::from).collect();
        faults("page", &[Block { line: 1, label: "console".into(), lines }]).len()
    };
    assert_eq!(
        count("$ seq 4\n1\n...\n4\n$ false\n$ echo $? \\\n  abc >&2\n1 a...\n$ cat <<E\n> x\n> E\nx"),
        0
    );
    assert_eq!(count("$ seq 3\n1\n2\n$ echo abc\na...b\n$ seq 2\n1...\n$ echo a\n$ exit\n$ true"), 5);
}
