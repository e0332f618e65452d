//! From a file of PAPI's high-level interface to a result.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::calls::{Calls, PathSums, Sum, members};
use super::{Extension, FOLDER, file_name, start_of};
use crate::event::measure::{Measure, Number};
use crate::event::name::Qualified;
use crate::results::{Document, MachineSummary, Origin, Region, Seconds, Thread, Value};
use crate::{EventInfo, Kind, Preset, Scope};

const TIME: &str = "real_time_nsec";
/// With no launcher, PAPI draws a file's number from a million. So small a one is a rank.
const SURELY_A_RANK: u32 = 1024;
/// Of all paths together, as many names as our own files can have in practice.
const MAX_PATH_BYTES: usize = 1 << 28;

#[derive(Deserialize)]
struct File {
    hwcounters: Option<Extension>,
    cpu_info: Option<String>,
    #[serde(deserialize_with = "members")]
    event_definitions: Vec<(String, Definition)>,
    #[serde(deserialize_with = "members")]
    threads: Vec<(String, ThreadCalls)>,
}

#[derive(Deserialize)]
struct Definition {
    component: String,
    #[serde(rename = "type")]
    kind: String,
    unit: Option<String>,
}

#[derive(Deserialize)]
struct ThreadCalls {
    #[serde(deserialize_with = "members")]
    regions: Calls,
}

/// One thread's calls of one path.
struct Share<'a> {
    thread: &'a str,
    calls: u64,
    sums: &'a PathSums,
}

type PathShares<'a> = (Vec<String>, Vec<Share<'a>>);

/// Whether a file begins as those of PAPI 6 or 7 do.
pub(in crate::results) fn is_papis(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&start[..start.len().min(100)]);
    let first_key = start.split('"').nth(1);
    matches!(first_key, Some("papi_version" | "cpu in mhz" | "cpu_info" | "event_definitions"))
}

pub(in crate::results) fn is_papis_file(file: &Path) -> bool {
    is_papis(start_of(file).as_bytes())
}

/// Whether PAPI, or this library, gave the folder its name to make room for a later run's.
pub(in crate::results) fn is_of_earlier_run(folder: &Path) -> bool {
    let time = folder.file_name().and_then(|name| name.to_str()?.strip_prefix(FOLDER));
    time.is_some_and(|time| {
        time.starts_with('-') && time.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
    })
}

/// The error follows the file's name.
pub(in crate::results) fn parse(json: &[u8], path: &Path) -> Result<Document, String> {
    let unreadable = |why: String| format!("is in PAPI's format, but cannot be read: {why}");
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let file: File = serde_json::from_slice(json).map_err(|cause| unreadable(cause.to_string()))?;
    let events: Vec<_> = file.event_definitions.iter().map(|it| file.blank(it)).collect();
    let regions = file.shares().map_err(unreadable)?.into_iter();
    let regions: Vec<_> = regions.map(|(path, shares)| region(path, &shares, &events)).collect();

    let seconds = file.seconds();
    let shared = events.iter().filter(|event| event.scope > Scope::Process);
    let shared = Vec::from_iter(shared.map(|event| &*event.name)).join(", ");
    let mut notes = Vec::new();
    let mut origin = file.hwcounters.map(|ours| ours.origin).unwrap_or_else(|| {
        notes.extend((!shared.is_empty()).then(|| format!(
            "PAPI's files name no host, so {shared} are taken to be of one node, and are too low for a job on several"
        )));
        origin_from_name(path)
    });
    origin.machine = Some(MachineSummary { cpu: file.cpu_info, ..MachineSummary::default() });
    Ok(Document { seconds, notes, ..Document::new(origin, Vec::new(), regions, Vec::new()) })
}

/// PAPI's file says nothing of its process.
fn origin_from_name(path: &Path) -> Origin {
    let name = path.file_stem().and_then(|name| name.to_str()?.strip_prefix("rank_"));
    let number = name.and_then(|digits| digits.parse::<u32>().ok());
    let is_rank =
        |number: &u32| *number < SURELY_A_RANK || path.with_file_name(file_name(0)).exists();
    Origin {
        rank: number.filter(is_rank),
        pid: number.filter(|number| !is_rank(number)).unwrap_or(0),
        // One folder has one run.
        job: std::path::absolute(path).ok().and_then(|it| Some(it.parent()?.display().to_string())),
        ..Origin::default()
    }
}

impl File {
    /// The time that the busiest thread spent in regions, which is all that the file tells.
    fn seconds(&self) -> Option<f64> {
        let of_thread = |(_, thread): &(String, ThreadCalls)| {
            let outermost = thread.regions.paths.iter().filter(|path| path.parent.is_none());
            outermost.filter_map(|path| Some(path.events.get(TIME)?.total.to_f64() / 1e9)).sum()
        };
        self.threads.iter().map(of_thread).reduce(f64::max)
    }

    /// An event with no value yet. Its status says whether its values are estimates.
    fn blank(&self, (name, definition): &(String, Definition)) -> Value {
        let base = Qualified::parse(name.trim_start_matches("perf::")).base;
        let is_clock = ["TASK-CLOCK", "CPU-CLOCK"].iter().any(|it| it.eq_ignore_ascii_case(base));
        let known = Preset::named(base).map(|preset| preset.unit).or(is_clock.then_some("ns"));
        let scope = match &*definition.component {
            "perf_event" => Scope::Thread,
            "cuda" | "io" | "appio" | "sde" => Scope::Process,
            _ => Scope::Machine,
        };
        let info = EventInfo::new(name, "")
            .with_unit(definition.unit.as_deref().or(known).unwrap_or_default())
            .with_kind(if definition.kind == "instant" { Kind::Gauge } else { Kind::Counter })
            .with_scope(scope);
        let is_estimate = self.hwcounters.iter().any(|ours| ours.estimated.contains(name));
        Value::new(&info, Measure::new(Number::Whole(0), 1.0, is_estimate))
    }

    /// Each path, in the order of first calls, with the threads that ran it.
    fn shares(&self) -> Result<Vec<PathShares<'_>>, String> {
        let mut more_calls = HashMap::<_, u64>::new();
        for summed in self.hwcounters.iter().flat_map(|ours| &ours.summed) {
            let thread = self.threads.get(summed.thread);
            let path = thread.and_then(|(_, it)| it.regions.path_of.get(&summed.region));
            let more = more_calls.entry((summed.thread, path.copied())).or_default();
            *more = more.saturating_add(summed.calls.saturating_sub(1));
        }
        let mut all: Vec<PathShares<'_>> = Vec::new();
        let (mut positions, mut bytes) = (HashMap::new(), 0);
        for (number, (thread, calls)) in self.threads.iter().enumerate() {
            let mut of_thread: Vec<usize> = Vec::new();
            for (at, sums) in calls.regions.paths.iter().enumerate() {
                let parent = sums.parent.map(|parent| of_thread[parent]);
                let position = *positions.entry((parent, &sums.name)).or_insert(all.len());
                if position == all.len() {
                    let mut path = parent.map(|parent| all[parent].0.clone()).unwrap_or_default();
                    path.push(sums.name.clone());
                    bytes +=
                        path.iter().map(|name| size_of::<String>() + name.len()).sum::<usize>();
                    if bytes > MAX_PATH_BYTES {
                        return Err("its paths take over 256 MiB".to_owned());
                    }
                    all.push((path, Vec::new()));
                }
                let more = more_calls.get(&(number, Some(at))).copied().unwrap_or(0);
                let calls = sums.entries.saturating_add(more);
                all[position].1.push(Share { thread, calls, sums });
                of_thread.push(position);
            }
        }
        Ok(all)
    }
}

impl Share<'_> {
    /// `None` unless every call has the event.
    fn sum(&self, event: &str) -> Option<Sum> {
        self.sums.events.get(event).copied().filter(|sum| sum.entries == self.sums.entries)
    }
}

fn region(path: Vec<String>, shares: &[Share<'_>], events: &[Value]) -> Region {
    let in_seconds = |ns: Number| ns.to_f64() / 1e9;
    let time_of = |share: &Share<'_>| share.sum(TIME).map(|time| in_seconds(time.total));
    let seconds = sum(shares, TIME).map(|time| Seconds {
        total: in_seconds(time.total),
        min: in_seconds(time.min),
        max: in_seconds(time.max),
        wall: shares.iter().filter_map(time_of).reduce(f64::max),
        wall_total: None,
    });
    let thread = |share: &Share<'_>| Thread {
        name: share.thread.to_owned(),
        calls: share.calls,
        seconds: time_of(share),
        values: (events.iter().filter(|event| event.scope == Scope::Thread))
            .map(|event| value(event, std::slice::from_ref(share)))
            .collect(),
        ..Thread::default()
    };
    let calls = shares.iter().map(|share| share.calls).fold(0, u64::saturating_add);
    Region {
        threads: Some(shares.len() as u64),
        seconds,
        by_thread: Some(shares.iter().map(thread).collect()),
        ..Region::new(path, calls, events.iter().map(|event| value(event, shares)).collect())
    }
}

fn sum(shares: &[Share<'_>], event: &str) -> Option<Sum> {
    let sums: Option<Vec<_>> = shares.iter().map(|share| share.sum(event)).collect();
    sums?.into_iter().reduce(Sum::plus)
}

fn value(blank: &Value, shares: &[Share<'_>]) -> Value {
    let (mut value, mut is_estimate) = (blank.clone(), blank.measure().estimated);
    let Some(all) = sum(shares, &blank.name) else {
        value.set(Measure::NOT_COUNTED);
        return value;
    };
    let number = if blank.kind == Kind::Gauge && all.entries > 1 {
        Number::Real(all.total.to_f64() / all.entries as f64)
    } else if blank.scope > Scope::Thread && shares.len() > 1 {
        // Each thread saw the same counter, and the file does not say when.
        is_estimate = true;
        let totals = shares.iter().filter_map(|share| Some(share.sum(&blank.name)?.total));
        totals.max_by(Number::compare).unwrap_or(all.total)
    } else {
        all.total
    };
    value.set(Measure::new(number, 1.0, is_estimate));
    if shares.iter().all(|share| share.calls == share.sums.entries) {
        (value.min, value.max) = (Some(all.min), Some(all.max));
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const OF_PAPI: &str = include_str!("../../../tests/samples/papi-7.2-hl/rank_000001.json");

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_file_cut_short_is_refused_and_no_change_panics(
            at in 0..OF_PAPI.len() - 2,
            new in "[-0-9a\"{}:,.e]{0,3}",
        ) {
            let read = |text: &str| parse(text.as_bytes(), Path::new("rank_000001.json"));
            prop_assert!(read(&OF_PAPI[..at]).unwrap_err().contains("PAPI's format"));
            let changed = read(&format!("{}{new}{}", &OF_PAPI[..at], &OF_PAPI[at + 1..]));
            prop_assert!(changed.is_err() || changed.is_ok_and(|it| it.regions.len() <= 4));
        }
    }
}
