//! Writes each Rust block of the README and docs as a doctest.

/// Shared with the library.
#[path = "src/page.rs"]
pub mod page;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");
    let mut tests = String::new();
    for (name, blocks) in page::pages(&folder("CARGO_MANIFEST_DIR").join("../.."), "rust") {
        let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        for block in blocks {
            tests += &format!("#[doc = {:?}]\nmod {name}_line_{} {{}}\n", doctest(&block), block.line);
        }
    }
    fs::write(folder("OUT_DIR").join("doctests.rs"), tests).expect("a writable OUT_DIR");
}

/// The block inside a `main` that allows `?` and runs beside a copy of the examples.
fn doctest(block: &page::Block) -> String {
    let body = block.lines.join("\n");
    let ending = match block.lines.last() {
        _ if body.contains("fn main(") => {
            "assert_eq!(std::process::Termination::report(main()), std::process::ExitCode::SUCCESS);"
        }
        Some(last) if last.trim_start_matches("# ").starts_with("Ok::<") => "?;",
        _ => "",
    };
    format!(
        "``````{}\nfn main() -> Result<(), Box<dyn std::error::Error>> {{\n\
         let folder = callpact_docs::copy_of_examples();\nstd::env::set_current_dir(&folder)?;\n\
         {{\n{body}\n{ending}\n}}\nOk(())\n}}\n``````",
        block.label
    )
}
