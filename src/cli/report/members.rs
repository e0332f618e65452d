//! Who wrote the files: which are one rank, which ran at the same time, and who is missing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::words::counted;
use crate::region::results::Origin;

/// What is kept of a file beside its values.
pub(super) struct Source {
    pub(super) origin: Origin,
    pub(super) seconds: Option<f64>,
    pub(super) complete: bool,
}

/// A rank with all its processes or, where there is no launcher, one process.
#[derive(Debug, Serialize)]
pub(super) struct Member {
    pub(super) rank: Option<u32>,
    pub(super) host: String,
    pub(super) pid: u32,
}

impl Member {
    pub(super) fn label(&self) -> String {
        self.rank.map_or_else(|| format!("process {}", self.pid), |rank| format!("rank {rank}"))
    }
}

/// Where one file stands among the others.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub(super) member: u32,
    /// Files of one run were measured at the same time; runs follow each other.
    pub(super) run: u32,
    pub(super) host: u32,
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    /// In the order of their ranks.
    pub(super) members: Vec<Member>,
    /// One for each file.
    pub(super) places: Vec<Place>,
    pub(super) hosts: usize,
    pub(super) missing_ranks: Vec<u32>,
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
        roster.places = vec![Place::default(); sources.len()];

        let mut order: Vec<usize> = (0..sources.len()).collect();
        let job_of = |file: usize| sources[file].origin.rank.map(|_| &sources[file].origin.job);
        let start_of = |file: usize| sources[file].origin.started.unwrap_or(0.0);
        let rank_of = |file: usize| sources[file].origin.rank;
        order.sort_by(|&a, &b| {
            (job_of(a), rank_of(a))
                .cmp(&(job_of(b), rank_of(b)))
                .then(start_of(a).total_cmp(&start_of(b)))
        });

        let (mut run, mut run_ends) = (0, f64::NEG_INFINITY);
        for (at, &file) in order.iter().enumerate() {
            let Source { origin, seconds, .. } = &sources[file];
            let same_job = order[..at].last().copied().filter(|last| job_of(*last) == job_of(file));
            // The clocks of a job's nodes may differ, so only processes with no rank go by time.
            let overlaps = origin.rank.is_some() || start_of(file) <= run_ends;
            run += u32::from(same_job.is_none() || !overlaps);
            run_ends = run_ends.max(start_of(file) + seconds.unwrap_or(0.0));
            if origin.rank.is_none() || same_job.is_none_or(|last| rank_of(last) != origin.rank) {
                let (rank, host, pid) = (origin.rank, origin.host.clone(), origin.pid);
                roster.members.push(Member { rank, host, pid });
            }
            let member = roster.members.len() as u32 - 1;
            roster.places[file] = Place { member, run, host: hosts[&origin.host] };
        }

        let jobs = order.chunk_by(|a, b| job_of(*a) == job_of(*b));
        jobs.for_each(|files| roster.check_job(files.iter().map(|file| &sources[*file].origin)));
        roster.check_likeness(sources, run);
        roster
    }

    /// `files` come in the order of their ranks.
    fn check_job<'a>(&mut self, files: impl Iterator<Item = &'a Origin> + Clone) {
        let present: Vec<u32> = files.clone().filter_map(|origin| origin.rank).collect();
        let Some(highest) = present.last() else { return };
        let stated = files.clone().filter_map(|origin| origin.world_size).max();
        let size = stated.unwrap_or(0).max(highest.saturating_add(1)).min(MAX_RANKS);
        let is_missing = |rank: &u32| present.binary_search(rank).is_err();
        let missing: Vec<_> = (0..size).filter(is_missing).take(MOST_MISSING_LISTED).collect();
        if !missing.is_empty() {
            let verb = if missing.len() == 1 { "is" } else { "are" };
            let ranks = rank_list(&missing);
            self.notes.push(format!("{ranks} of {size} {verb} missing, so the sums are too low"));
            self.missing_ranks.extend(missing);
        }
        // Forked children are common. Without a job's name, though, so is a folder used twice.
        let twice = present.chunk_by(|a, b| a == b).filter(|same| same.len() > 1);
        let twice: Vec<_> = twice.map(|same| same[0]).collect();
        if !twice.is_empty() {
            let ranks = rank_list(&twice);
            self.notes
                .push(format!("the several files of {ranks} are taken as processes of one run"));
        }
    }

    fn check_likeness(&mut self, sources: &[Source], runs: u32) {
        if runs > 1 {
            self.notes.push(format!(
                "the files come from {runs} separate runs, which are added together"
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

/// `rank 3`, or `ranks 0-2, 7`.
fn rank_list(sorted: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut ranges: Vec<_> =
        sorted.chunk_by(|a, b| b - a == 1).take(MOST_RANGES_NAMED + 1).map(range).collect();
    if let Some(one_too_many) = ranges.get_mut(MOST_RANGES_NAMED) {
        "...".clone_into(one_too_many);
    }
    format!("{} {}", if sorted.len() == 1 { "rank" } else { "ranks" }, ranges.join(", "))
}
