//! The `pdbops` command.

fn main() -> std::process::ExitCode {
    pdbops::run()
}
