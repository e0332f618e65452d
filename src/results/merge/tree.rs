//! The regions of many files, by path.

use std::collections::{BTreeSet, HashMap};
use std::ops::Add;
use std::sync::Mutex;

use super::roster::Roster;
use super::section::{Merged, Section};
use super::series::Instances;
use super::threads::Threads;
use crate::event::measure::Number;
use crate::host::threads::lock;
use crate::results::{Region, Seconds, Value, read_ahead};

#[derive(Default)]
pub(super) struct Tree {
    roots: Vec<usize>,
    /// Boxed, so that finishing one makes room for its region.
    #[allow(clippy::vec_box)]
    nodes: Vec<Box<Node>>,
    /// The node that was found last.
    latest: usize,
    by_parent_and_name: HashMap<(Option<usize>, String), usize>,
}

#[derive(Default)]
struct Node {
    /// Empty if no file has a finished call of it.
    path: Vec<String>,
    children: Vec<usize>,
    calls: u64,
    thread_count: Option<u64>,
    wall_total: f64,
    gpu_seconds: Option<f64>,
    /// Whether threads shared its time, so that how long it took is not known for sure.
    is_threaded: bool,
    threads: Threads,
    section: Section,
}

impl Tree {
    pub(super) fn add(
        &mut self,
        file: u32,
        rank: Option<u32>,
        mut region: Region,
        instances: &mut Instances,
    ) {
        // The files of a job mostly list the same regions in the same order.
        let next = Some(self.latest + 1)
            .filter(|next| self.nodes.get(*next).is_some_and(|it| it.path == region.path));
        if let Some(at) =
            next.filter(|_| !region.path.is_empty()).or_else(|| self.find(&region.path))
        {
            self.latest = at;
            self.nodes[at].threads.add(rank, &mut region);
            self.nodes[at].add(file, region, instances);
        }
    }

    /// Makes the nodes that are not there yet. An empty path has none.
    fn find(&mut self, path: &[String]) -> Option<usize> {
        path.iter().fold(None, |parent, name| {
            let at = self.by_parent_and_name.entry((parent, name.clone())).or_insert_with(|| {
                let at = self.nodes.len();
                self.nodes.push(Box::default());
                parent.map_or(&mut self.roots, |parent| &mut self.nodes[parent].children).push(at);
                at
            });
            Some(*at)
        })
    }

    /// Each region is followed by those inside it.
    pub(super) fn finish(
        self,
        roster: &Roster,
        lower_bounds: &mut BTreeSet<String>,
    ) -> Vec<Region> {
        drop(self.by_parent_and_name);
        let mut ordered = Vec::with_capacity(self.nodes.len());
        let mut nodes = Vec::from_iter(self.nodes.into_iter().map(Some));
        let mut pending: Vec<usize> = self.roots.into_iter().rev().collect();
        while let Some(node) = pending.pop().and_then(|at| nodes[at].take()) {
            pending.extend(node.children.iter().rev());
            if !node.path.is_empty() {
                ordered.push(Mutex::new(Some(node)));
            }
        }
        let finish = |node: &Mutex<Option<Box<Node>>>| {
            let mut lower_bounds = BTreeSet::new();
            (lock(node).take().map(|node| node.finish(roster, &mut lower_bounds)), lower_bounds)
        };
        let mut regions = Vec::with_capacity(ordered.len());
        read_ahead::in_order(
            &ordered,
            |_| true,
            finish,
            |_, (region, events)| {
                regions.extend(region);
                lower_bounds.extend(events);
            },
        );
        regions
    }
}

impl Node {
    fn add(&mut self, file: u32, region: Region, instances: &mut Instances) {
        self.gpu_seconds = self.gpu_seconds.into_iter().chain(region.gpu_seconds).reduce(f64::add);
        let Region { path, calls, threads, seconds, values, .. } = region;
        self.path = path;
        self.calls = self.calls.saturating_add(calls);
        self.thread_count =
            self.thread_count.into_iter().chain(threads).reduce(u64::saturating_add);
        let evenly = |total: f64| total / threads.unwrap_or(1).max(1) as f64;
        let wall = seconds.map(|seconds| seconds.wall.unwrap_or(evenly(seconds.total)));
        self.wall_total += wall.unwrap_or(0.0);
        // Sums of the same times in another order differ in their last digits.
        self.is_threaded |= wall < seconds.map(|seconds| seconds.total * (1.0 - 1e-9));
        let time = seconds.map(|Seconds { total, min, max, .. }| Value {
            min: Some(Number::Real(min)),
            max: Some(Number::Real(max)),
            ..Value::time(total)
        });
        self.section.add(file, wall, time, &values, instances);
    }

    fn finish(self, roster: &Roster, lower_bounds: &mut BTreeSet<String>) -> Region {
        let Merged { members, wall, time, values } = self.section.finish(roster, lower_bounds);
        let wall_total = self.is_threaded.then_some(self.wall_total);
        let seconds = |time: &Value| {
            let [total, min, max] = [time.value?, time.min?, time.max?].map(Number::to_f64);
            Some(Seconds { total, min, max, wall, wall_total })
        };
        let mut region = Region {
            threads: self.thread_count,
            ranks: Some(members),
            gpu_seconds: self.gpu_seconds,
            seconds: time.as_ref().and_then(seconds),
            time,
            ..Region::new(self.path, self.calls, values)
        };
        self.threads.finish(&mut region);
        region
    }
}
