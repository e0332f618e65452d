//! `counters-validate`: runs kernels whose answers are known, and judges each preset by them.
//!
//! To add checks, write a function that takes a `Bench` and add it to `SUITES`.

mod amd;
mod bench;
mod caches;
mod core_kinds;
mod expected;
mod instructions;
mod nvidia;
mod os;
mod report;
mod socket;
#[allow(unsafe_code)]
mod sys;

use std::io;
use std::process::ExitCode;

use clap::Parser;

use super::shell::{self, Failure};
use crate::{Preset, Registry, Result};
use bench::Bench;

type Suite = fn(&mut Bench<'_>) -> Result<()>;

/// What each suite is about, and the suite. An error is reported and the others still run.
const SUITES: &[(&str, Suite)] = &[
    ("the kernel's events", os::check),
    ("instructions, branches and FLOPs", |bench| core_kinds::on_each(bench, instructions::check)),
    ("caches and TLBs", |bench| core_kinds::on_each(bench, caches::check)),
    ("memory traffic and energy", socket::check),
    ("NVIDIA GPUs", nvidia::check),
    ("AMD GPUs", amd::check),
];

/// Check this machine's presets against small kernels whose answers are known
///
/// Each available preset is passed, failed or, if no kernel can judge it, unchecked. The exit
/// status is 1 if any failed, or if none could be checked. Run it on an otherwise idle machine.
#[derive(Parser)]
#[command(name = "counters-validate", version)]
struct Arguments {
    /// Check only these presets
    #[arg(value_name = "PRESET")]
    presets: Vec<String>,
    /// Show every check, not just each preset's failed or least accurate one
    #[arg(short, long)]
    detail: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

/// Runs the command.
pub fn main() -> ExitCode {
    shell::run(|arguments: Arguments| {
        let registry = Registry::global();
        let mut bench = Bench::new(registry, chosen(registry, &arguments.presets)?);
        let report = bench.run(SUITES, !arguments.presets.is_empty());
        let mut out = io::stdout().lock();
        let written = if arguments.json {
            shell::write_json(&mut out, &report)
        } else {
            report.write(&mut out, arguments.detail)
        };
        // The verdict comes first: a reader that has gone away must not turn it into success.
        report.outcome().map_err(Failure::Failed)?;
        written?;
        Ok(ExitCode::SUCCESS)
    })
}

/// The presets asked for; by default all, the user's own among them.
fn chosen(registry: &Registry, lists: &[String]) -> Result<Vec<String>, Failure> {
    let own = registry.definitions()?.presets.iter().map(|preset| &*preset.name);
    let built_in = Preset::all().iter().map(|preset| preset.name);
    let all: Vec<_> = built_in.chain(own.filter(|name| Preset::named(name).is_none())).collect();
    let asked: Vec<_> =
        lists.iter().flat_map(|list| crate::event::name::split_list(list)).collect();
    let is_in = |names: &[&str], name: &str| names.iter().any(|n| n.eq_ignore_ascii_case(name));
    if let Some(unknown) = asked.iter().find(|name| !is_in(&all, name)) {
        let hint = match crate::event::name::closest(unknown, all.into_iter()).join(" or ") {
            close if close.is_empty() => "counters-avail lists them".to_owned(),
            close => format!("did you mean {close}?"),
        };
        return Err(Failure::Usage(format!("{unknown:?} is not a preset; {hint}")));
    }
    let wanted = all.into_iter().filter(|name| asked.is_empty() || is_in(&asked, name));
    Ok(wanted.map(str::to_owned).collect())
}
