//! Who wrote the files: which are one rank, which ran at the same time, and who is missing.

use std::collections::{BTreeMap, BTreeSet};

use super::overlap::heaviest_apart;
use super::runs::{Relations, overlapping};
use super::source::Source;
use crate::event::table::counted;
use crate::results::{Member, Origin, Window};

/// Where one file stands among the others.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) member: u32,
    /// Files of one period were measured at the same time; periods follow each other.
    pub(super) period: u32,
    pub(super) host: u32,
    pub(super) life: Window,
    /// Whether another file has its totals already.
    pub(super) is_contained: bool,
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    /// In the order of their ranks.
    pub(super) members: Vec<Member>,
    /// One for each file.
    pub(super) positions: Vec<Position>,
    pub(super) hosts: usize,
    pub(super) missing_ranks: Vec<u32>,
    /// How many ranks the jobs had, and how many of those left a file.
    ranks_wanted: u64,
    ranks_found: u64,
    pub(super) notes: Vec<String>,
}

/// Ten times the largest jobs run so far. A damaged size must not take all the memory.
const MAX_RANKS: u32 = 100_000_000;
const MOST_MISSING_LISTED: usize = 100_000;
const MOST_RANGES_NAMED: usize = 12;

impl Roster {
    pub(super) fn new(sources: &[Source]) -> Self {
        let hosts: BTreeSet<_> = sources.iter().map(|source| &source.origin.host).collect();
        let hosts: BTreeMap<_, _> = hosts.into_iter().zip(0..).collect();
        let mut roster = Self { hosts: hosts.len(), ..Self::default() };
        let position = |source: &Source| {
            let (host, life) = (hosts[&source.origin.host], source.life());
            Position { member: 0, period: 0, host, life, is_contained: false }
        };
        roster.positions = sources.iter().map(position).collect();

        let relations = Relations::new(sources);
        let launch = |file: &usize| relations.launches[*file];
        let rank = |file: &usize| sources[*file].origin.rank;
        let (mut unranked, mut ranked): (Vec<_>, Vec<_>) =
            (0..sources.len()).partition(|file| rank(file).is_none());
        ranked.sort_by(|a, b| {
            let by_start = sources[*a].started().total_cmp(&sources[*b].started());
            (launch(a), rank(a)).cmp(&(launch(b), rank(b))).then(by_start)
        });
        // The clocks of a job's nodes may differ, so only processes with no rank go by time.
        let launches = || ranked.chunk_by(|a, b| launch(a) == launch(b));
        let periods = overlapping(sources, &mut unranked).into_iter().chain(launches());
        for (files, period) in periods.zip(0..) {
            for same in files.chunk_by(|a, b| rank(a).is_some() && rank(a) == rank(b)) {
                let (origin, member) = (&sources[same[0]].origin, roster.members.len() as u32);
                let (rank, host, pid) = (origin.rank, origin.host.clone(), origin.pid);
                roster.members.push(Member { rank, host, pid });
                for file in same {
                    roster.positions[*file] =
                        Position { member, period, ..roster.positions[*file] };
                }
            }
        }
        roster.mark_contained(sources, &relations.launchers);
        roster.mark_second_copies(sources);
        for files in launches() {
            roster.check_job(files.iter().map(|file| &sources[*file].origin));
        }
        roster.check_likeness(sources, relations.run_count());
        roster.check_cpus(sources);
        roster
    }

    pub(super) fn missing_rank_count(&self) -> u64 {
        self.ranks_wanted.saturating_sub(self.ranks_found)
    }

    /// The share of the ranks that left a file.
    pub(super) fn share_present(&self) -> f64 {
        if self.missing_ranks.is_empty() {
            return 1.0;
        }
        (self.ranks_found as f64 / self.ranks_wanted as f64).min(1.0)
    }

    /// The time that these files' windows took together. Periods add up, and so do windows that
    /// follow each other on a host; the rest are taken to lie side by side.
    pub(super) fn elapsed(&self, mut windows: Vec<(u32, Window)>) -> Option<f64> {
        let key = |(file, _): &(u32, Window)| {
            let Position { period, host, .. } = self.positions[*file as usize];
            (period, host)
        };
        windows.sort_by_key(key);
        let on_host = |windows: &mut [(u32, Window)]| -> f64 {
            let longest = heaviest_apart(windows, |(_, window)| window.seconds);
            longest.iter().map(|(_, window)| window.seconds).sum()
        };
        let of_period = |windows: &mut [(u32, Window)]| {
            windows.chunk_by_mut(|a, b| key(a) == key(b)).map(on_host).fold(0.0, f64::max)
        };
        windows.chunk_by_mut(|a, b| key(a).0 == key(b).0).map(of_period).reduce(|a, b| a + b)
    }

    /// `counters-stat` counts its command's processes, which may have written files of their own.
    fn mark_contained(&mut self, sources: &[Source], launchers: &[Option<usize>]) {
        /// The two take their times a little apart.
        const SLACK_SECONDS: f64 = 0.1;
        let (mut partly_counted, mut is_run_again) = (0, false);
        for (file, launcher) in launchers.iter().enumerate() {
            let Some(launcher) = *launcher else { continue };
            self.positions[file].is_contained = true;
            self.positions[launcher].period = self.positions[file].period;
            let (life, counting) = (sources[file].life(), sources[launcher].counting_time());
            let outside = (counting.from - life.from).max(life.to - counting.to);
            partly_counted += u64::from(outside.is_finite() && outside > SLACK_SECONDS);
            let Origin { repeats, passes, .. } = sources[launcher].origin;
            is_run_again |= repeats.max(passes) > Some(1);
        }
        self.notes.extend(is_run_again.then(|| {
            "counters-stat ran the command several times: its totals are those of one run, but the regions in the program's own files are added over all; `counters-stat --regions` gives those of one".to_owned()
        }));
        if partly_counted > 0 {
            self.notes.push(format!(
                "counters-stat counted only part of the time of {}, so a total can be below a region",
                counted(partly_counted, "process", "processes")
            ));
        }
    }

    /// A process with two copies of the library, such as Python's and C's, writes two files whose
    /// totals count the same threads.
    fn mark_second_copies(&mut self, sources: &[Source]) {
        let mut longest_first: Vec<_> = (0..sources.len()).collect();
        longest_first.retain(|file| sources[*file].origin.started.is_some());
        longest_first
            .sort_by(|a, b| sources[*b].life().seconds.total_cmp(&sources[*a].life().seconds));
        let mut lives: BTreeMap<_, Vec<Window>> = BTreeMap::new();
        for file in longest_first {
            let (origin, position) = (&sources[file].origin, &mut self.positions[file]);
            let longer = lives.entry((position.host, origin.pid, origin.rank)).or_default();
            if longer.iter().any(|life| life.overlaps(&position.life)) {
                position.is_contained = true;
            } else {
                longer.push(position.life);
            }
        }
    }

    /// `files` come in the order of their ranks.
    fn check_job<'a>(&mut self, files: impl Iterator<Item = &'a Origin> + Clone) {
        let present: Vec<u32> = files.clone().filter_map(|origin| origin.rank).collect();
        let Some(highest) = present.last() else { return };
        let stated = files.clone().filter_map(|origin| origin.world_size).max();
        let size = stated.unwrap_or(0).max(highest.saturating_add(1)).min(MAX_RANKS);
        self.ranks_wanted += u64::from(size);
        self.ranks_found += present.chunk_by(|a, b| a == b).count() as u64;
        let is_missing = |rank: &u32| present.binary_search(rank).is_err();
        let missing: Vec<_> = (0..size).filter(is_missing).take(MOST_MISSING_LISTED).collect();
        if !missing.is_empty() {
            let verb = if missing.len() == 1 { "is" } else { "are" };
            let found = present.chunk_by(|a, b| a == b).filter(|same| same[0] < size).count();
            let ranks = match size as usize - found - missing.len() {
                0 => rank_list(&missing),
                unlisted => format!("{} and {unlisted} more", rank_list(&missing)),
            };
            self.notes.push(format!("{ranks} of {size} {verb} missing, so the sums are too low"));
            self.missing_ranks.extend(missing);
        }
        // Forked children are common. So is a folder used twice, which only a run's id can tell.
        let unsure = files.filter(|origin| origin.run_id.is_none());
        let unsure: Vec<u32> = unsure.filter_map(|origin| origin.rank).collect();
        let twice = unsure.chunk_by(|a, b| a == b).filter(|same| same.len() > 1);
        let twice: Vec<_> = twice.map(|same| same[0]).collect();
        if !twice.is_empty() {
            let ranks = rank_list(&twice);
            self.notes
                .push(format!("the several files of {ranks} are taken as processes of one run"));
        }
    }

    /// Views of the same CPUs count once, but those of sets that only overlap cannot be parted.
    fn check_cpus(&mut self, sources: &[Source]) {
        let mut by_host: BTreeMap<u32, BTreeMap<&[u32], Window>> = BTreeMap::new();
        for (Source { origin, .. }, Position { host, life, .. }) in
            sources.iter().zip(&self.positions)
        {
            if origin.all_cpus || !origin.cpus.is_empty() {
                let span = by_host.entry(*host).or_default().entry(&origin.cpus).or_insert(*life);
                (span.from, span.to) = (span.from.min(life.from), span.to.max(life.to));
            }
        }
        // An empty list stands for all.
        let share = |a: &[u32], b: &[u32]| a.is_empty() || a.iter().any(|cpu| b.contains(cpu));
        let has_overlap = by_host.values().any(|sets| {
            sets.iter().enumerate().any(|(at, (cpus, span))| {
                sets.iter()
                    .skip(at + 1)
                    .any(|(other, its)| span.overlaps(its) && share(cpus, other))
            })
        });
        self.notes.extend(has_overlap.then(|| {
            "the files count overlapping sets of CPUs at the same time, so the sums have those CPUs twice".to_owned()
        }));
    }

    fn check_likeness(&mut self, sources: &[Source], runs: usize) {
        if runs > 1 {
            self.notes.push(format!(
                "the files come from {runs} separate runs, which are added together; --last-run takes the newest alone"
            ));
        }
        let domains =
            sources.iter().map(|source| source.origin.domain.as_deref().unwrap_or("user"));
        let domains = Vec::from_iter(domains.collect::<BTreeSet<_>>());
        if domains.len() > 1 {
            self.notes.push(format!("the files count in different modes: {}", domains.join(", ")));
        }
        let cut_short = sources.iter().filter(|source| !source.complete).count();
        if cut_short > 0 {
            self.notes.push(format!(
                "{} had not ended normally, so only what had finished is counted",
                counted(cut_short as u64, "process", "processes")
            ));
        }
    }
}

/// The files that have one region, or totals.
pub(super) struct Participants<'a> {
    pub(super) roster: &'a Roster,
    /// In order, each with its wall time there.
    files: &'a [(u32, Option<f64>)],
    pub(super) members: usize,
    pub(super) hosts: usize,
}

impl<'a> Participants<'a> {
    pub(super) fn new(roster: &'a Roster, files: &'a [(u32, Option<f64>)]) -> Self {
        let distinct = |part: fn(&Position) -> u32| {
            let positions = files.iter().map(|(file, _)| &roster.positions[*file as usize]);
            positions.map(part).collect::<BTreeSet<_>>().len()
        };
        let (members, hosts) =
            (distinct(|position| position.member), distinct(|position| position.host));
        Self { roster, files, members, hosts }
    }

    pub(super) fn wall(&self) -> Option<f64> {
        let timed = self.files.iter().filter(|(_, wall)| wall.is_some());
        self.roster.elapsed(timed.map(|(file, _)| (*file, self.window(*file))).collect())
    }

    /// The file's wall time here, somewhere in its process's life.
    pub(super) fn window(&self, file: u32) -> Window {
        let at = self.files.binary_search_by_key(&file, |(file, _)| *file);
        let seconds = at.ok().and_then(|at| self.files[at].1).unwrap_or(0.0);
        Window { seconds, ..self.roster.positions[file as usize].life }
    }
}

/// `rank 3`, or `ranks 0-2, 7`.
fn rank_list(sorted: &[u32]) -> String {
    let mut ranges = Vec::from_iter(crate::host::ranges(sorted).take(MOST_RANGES_NAMED + 1));
    if let Some(one_too_many) = ranges.get_mut(MOST_RANGES_NAMED) {
        "...".clone_into(one_too_many);
    }
    format!("{} {}", if sorted.len() == 1 { "rank" } else { "ranks" }, ranges.join(", "))
}
