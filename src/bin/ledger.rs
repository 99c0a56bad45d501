//! The command for people.

fn main() -> std::process::ExitCode {
    context_ledger::main()
}
