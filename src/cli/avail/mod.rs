//! The commands that tell what can be counted, laid out like PAPI's so that scripts carry over.

pub mod components;
mod entry;
mod groups;
mod header;
pub mod natives;
pub mod presets;
mod subject;
mod survey;

use std::io::{self, BufWriter, StdoutLock};
use std::thread::Scope;

type Out = BufWriter<StdoutLock<'static>>;

/// The value of `format` in JSON output.
const FORMAT: u32 = 1;
const THIN_RULE: &str =
    "--------------------------------------------------------------------------------";
const THICK_RULE: &str =
    "================================================================================";

fn standard_output() -> Out {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Begins `work` on a thread of its own, and gives a function that waits for the result. If no
/// thread can be made, that function does the work.
fn meanwhile<'scope, T: Send + 'scope>(
    threads: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Copy + Send + 'scope,
) -> impl FnOnce() -> T {
    let thread = std::thread::Builder::new().spawn_scoped(threads, work).ok();
    move || thread.and_then(|thread| thread.join().ok()).unwrap_or_else(work)
}

fn yes_or_no(answer: bool) -> &'static str {
    if answer { "Yes" } else { "No" }
}
