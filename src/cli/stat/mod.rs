//! `counters-stat`: counts events while a command runs.

mod events;
mod subject;
mod sys;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use super::shell::{self, Failure};
use crate::{Domain, Readings, Target};
use subject::{Signals, Subject};
pub use sys::note_inheritance;

/// Count events while a command runs
#[derive(clap::Parser)]
#[command(name = "counters-stat", version)]
struct Arguments {
    /// Events to count, separated by commas or spaces
    #[arg(short, long = "event", value_name = "LIST")]
    events: Vec<String>,
    /// Write to FILE, not to standard error
    #[arg(short, long, value_name = "FILE")]
    output: Option<std::path::PathBuf>,
    /// Write one JSON document
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Write CSV
    #[arg(long)]
    csv: bool,
    /// The command to run, and its arguments
    #[arg(trailing_var_arg = true, required = true)]
    command: Vec<OsString>,
}

/// Runs the command.
pub fn main() -> ExitCode {
    shell::run(stat)
}

fn stat(arguments: Arguments) -> Result<ExitCode, Failure> {
    let mut signals = Signals::take_over();
    sys::raise_descriptor_limit();
    let settings =
        events::Settings { target: Target::Launched, domain: Domain::User, may_multiplex: true };
    let lists = arguments.events.iter();
    let mut names: Vec<_> =
        lists.flat_map(|list| crate::event::name::split_list(list)).map(String::from).collect();
    if arguments.events.is_empty() {
        let notes;
        (names, notes) = settings.defaults()?;
        notes.iter().for_each(|note| eprintln!("counters-stat: {note}"));
    }
    let mut set = settings.open(&names)?;
    let mut out: Box<dyn Write> = match &arguments.output {
        Some(path) => Box::new(std::fs::File::create(path)?),
        None => Box::new(std::io::stderr()),
    };
    set.start()?;
    let subject = match Subject::launch(&arguments.command, &[]) {
        Ok(subject) => subject,
        Err(cause) => {
            eprintln!("counters-stat: cannot run {}: {cause}", arguments.command[0].display());
            return Ok(subject::launch_failure(&cause));
        }
    };
    let ending = loop {
        match subject.wait(&mut signals, Duration::from_secs(1))? {
            Some(ending) => break ending,
            None => _ = set.read(),
        }
    };
    write(&mut out, &arguments, &set.stop()?)?;
    Ok(subject::exit_like(ending.status))
}

fn write(out: &mut impl Write, arguments: &Arguments, readings: &Readings) -> std::io::Result<()> {
    let value = |r: &crate::Reading| match r.is_whole() {
        true => serde_json::json!(r.count()),
        false => serde_json::json!(r.value()),
    };
    if arguments.json {
        let entry = |r: &crate::Reading| serde_json::json!({"name": r.name(), "value": value(r), "unit": r.unit(), "status": r.status().name(), "coverage": r.coverage()});
        let totals: Vec<_> = readings.iter().map(entry).collect();
        shell::write_json(out, &serde_json::json!({"format": 1, "totals": totals, "regions": []}))
    } else if arguments.csv {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(["name", "value", "unit", "status", "coverage"])?;
        for r in readings {
            table.serialize((r.name(), value(r), r.unit(), r.status().name(), r.coverage()))?;
        }
        table.flush()
    } else {
        writeln!(out, "{readings}")
    }
}
