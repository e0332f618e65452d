//! Which region a thread was in when it was sampled, from the logs that the program keeps.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;

use crate::region::path_log::{self, Change, Reader};

/// A position among the paths.
pub(super) type RegionId = u32;

/// A thread that is never sampled must not fill the memory.
const MOST_CHANGES_KEPT: usize = 1 << 20;

pub(super) struct Regions {
    folder: PathBuf,
    /// Whether a thread in no region of its own works for that of another.
    has_process_scope: bool,
    /// By process and thread.
    logs: BTreeMap<(u32, u32), Log>,
    pub(super) paths: Vec<Vec<String>>,
    by_path: HashMap<Vec<String>, RegionId>,
    pub(super) lookups: u64,
    /// The samples that fell where a log had been written over before it was read.
    pub(super) missed: u64,
    /// Whether any sample was of a process that has a log.
    has_matched: bool,
}

struct Log {
    reader: Reader,
    /// The first is the one in force, once its time has come.
    changes: VecDeque<Change>,
}

impl Log {
    fn advance(&mut self, time: u64) -> Option<Change> {
        while self.changes.get(1).is_some_and(|next| next.time <= time) {
            self.changes.pop_front();
        }
        self.changes.front().copied().filter(|change| change.time <= time)
    }
}

impl Regions {
    pub(super) fn new(folder: PathBuf, has_process_scope: bool) -> Self {
        let (logs, paths, by_path) = Default::default();
        Self {
            folder,
            has_process_scope,
            logs,
            paths,
            by_path,
            lookups: 0,
            missed: 0,
            has_matched: false,
        }
    }

    pub(super) fn refresh(&mut self) {
        for (thread, file) in path_log::list(&self.folder) {
            if !self.logs.contains_key(&thread) {
                let log = Reader::open(file).map(|reader| Log { reader, changes: VecDeque::new() });
                self.logs.extend(log.map(|log| (thread, log)));
            }
        }
        for log in self.logs.values_mut() {
            log.changes.extend(log.reader.news());
            if let Some(excess @ 1..) = log.changes.len().checked_sub(MOST_CHANGES_KEPT) {
                log.changes.drain(1..excess);
                log.changes[0].path = None;
            }
        }
    }

    /// Times must not go back.
    pub(super) fn at(&mut self, pid: u32, tid: u32, time: u64) -> Option<RegionId> {
        self.lookups += 1;
        self.has_matched =
            self.has_matched || self.logs.range((pid, 0)..=(pid, u32::MAX)).next().is_some();
        let mut is_missed = false;
        let mut path_in = |log: &mut Log| {
            let change = log.advance(time)?;
            is_missed |= change.path.is_none();
            let path = log.reader.path(change.path?)?;
            Some(self.by_path.get(path).copied().unwrap_or_else(|| {
                self.paths.push(path.to_vec());
                *self.by_path.entry(path.to_vec()).or_insert(self.paths.len() as u32 - 1)
            }))
        };
        let mut found = self.logs.get_mut(&(pid, tid)).and_then(&mut path_in);
        if found.is_none() && self.has_process_scope {
            found =
                self.logs.range_mut((pid, 0)..=(pid, u32::MAX)).find_map(|(_, log)| path_in(log));
        }
        self.missed += u64::from(found.is_none() && is_missed);
        found
    }

    /// In a PID namespace the logs have other ids than the samples, and so outlast every exit.
    pub(super) fn has_only_foreign_logs(&self) -> bool {
        self.lookups > 0 && !self.has_matched && !self.logs.is_empty()
    }

    pub(super) fn forget_before(&mut self, time: u64) {
        self.logs.values_mut().for_each(|log| _ = log.advance(time));
    }

    /// The new program knows nothing of the regions that were open.
    pub(super) fn exec(&mut self, pid: u32, time: u64) {
        let threads = self.logs.range((pid, 0)..=(pid, u32::MAX)).map(|((_, tid), _)| *tid);
        for tid in threads.collect::<Vec<_>>() {
            self.exit(pid, tid, time);
        }
        self.refresh();
    }

    pub(super) fn exit(&mut self, pid: u32, tid: u32, time: u64) {
        // A later log of the same name is that of the thread's successor.
        if self.logs.get(&(pid, tid)).is_some_and(|log| log.reader.began() <= time) {
            self.logs.remove(&(pid, tid)).into_iter().for_each(|log| log.reader.remove());
        }
    }
}
