//! The `callpact` binary.

fn main() -> std::process::ExitCode {
    callpact_cli::run(std::env::args_os().skip(1)).into()
}
