//! The same program under a name for hook settings, because an accounting program is also called
//! `ledger`.

fn main() -> std::process::ExitCode {
    context_ledger::main()
}
