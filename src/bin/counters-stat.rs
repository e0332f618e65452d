//! Counts events while a command runs.

// Rust's runtime changes things that the measured command must inherit, so they are noted first.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_THE_RUNTIME: extern "C" fn() = hwcounters::cli::stat::note_inheritance;

fn main() -> std::process::ExitCode {
    hwcounters::cli::stat::main()
}
