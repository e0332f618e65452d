//! Shows which components work on this machine, and why the others do not.

fn main() -> std::process::ExitCode {
    hwcounters::cli::avail::components::main()
}
