//! Lists the native events of each component.

fn main() -> std::process::ExitCode {
    hwcounters::cli::avail::natives::main()
}
