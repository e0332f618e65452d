//! Merges result files into one report.

fn main() -> std::process::ExitCode {
    hwcounters::cli::report::main()
}
