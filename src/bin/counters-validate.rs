//! Checks this machine's presets against kernels whose answers are known.

fn main() -> std::process::ExitCode {
    hwcounters::cli::validate::main()
}
