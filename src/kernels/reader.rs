//! Reading the batches of any number of recorders, each of which numbers things in its own way.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use super::record::{Batch, Record};
use crate::component::kernels::{ActivityKind, Launch};
use crate::event::measure::Number;
use crate::event::table;
use crate::results::Origin;

/// Numbers each distinct item.
#[derive(Debug)]
pub(crate) struct Numbered<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    pub(crate) fn find(&self, item: &T) -> Option<usize> {
        self.numbers.get(item).copied()
    }
}

impl<T> std::ops::Deref for Numbered<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

/// What the numbers in a [`Work`] stand for.
#[derive(Debug, Default)]
pub(crate) struct Names {
    pub(crate) kernels: Numbered<String>,
    /// Their ids, in the order of `:device=N`.
    pub(crate) gpus: Numbered<String>,
    pub(crate) paths: Numbered<Vec<String>>,
    /// Sets of open regions: the launching thread's innermost path first, then all the others.
    pub(crate) regions: Numbered<Vec<usize>>,
}

/// What a kernel or copy has, whether it is reported as run or as counted.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the commands write each launch"))]
pub(crate) struct Work<'a> {
    pub(crate) process: &'a Origin,
    pub(crate) name: usize,
    pub(crate) gpu: usize,
    pub(crate) regions: usize,
    pub(crate) launch: Launch,
}

#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the commands write each launch"))]
pub(crate) enum Report<'a> {
    Ran { kind: ActivityKind, stream: u64, span: Range<u64>, bytes: u64 },
    Counted { duration_ns: Option<u64>, values: &'a [Option<f64>] },
}

#[derive(Default)]
struct Source {
    origin: Origin,
    batches: u64,
    gpus: Vec<usize>,
    names: Vec<usize>,
    regions: Vec<usize>,
    has_work: bool,
    has_ended: bool,
}

#[derive(Default)]
pub(super) struct Reader {
    pub(super) names: Names,
    sources: HashMap<(u32, u64), Source>,
    lost: BTreeMap<String, u64>,
    notes: BTreeSet<String>,
    has_failed: bool,
}

/// How far the records of one run can be trusted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Completeness {
    /// Whether any process recorded a launch. If not, nothing is known: Nsight Systems starts CUDA
    /// itself, and then takes our place in the program.
    pub(crate) is_traced: bool,
    pub(crate) lacks_work: bool,
    pub(crate) notes: Vec<String>,
}

impl Reader {
    pub(super) fn new(gpus: Vec<String>) -> Self {
        let mut reader = Self::default();
        gpus.into_iter().for_each(|id| _ = reader.names.gpus.number(id));
        reader.names.regions.number(Vec::new());
        reader
    }

    pub(super) fn read(
        &mut self,
        batch: Batch,
        mut visit: impl FnMut(&Names, Work<'_>, Report<'_>),
    ) {
        let Self { names, sources, lost, notes, has_failed } = self;
        let source = sources.entry(batch.recorder).or_default();
        if batch.number != source.batches {
            source.has_work = true;
            return;
        }
        source.batches += 1;
        for record in batch.records {
            let (name, device, launch, report) = match &record {
                &Record::Ran(kind, name, device, stream, start, end, bytes, launch) => (
                    name,
                    device,
                    launch,
                    Report::Ran { kind, stream, span: start..end.max(start), bytes },
                ),
                Record::Counted(name, device, duration_ns, values, launch) => (
                    *name,
                    *device,
                    Some(*launch),
                    Report::Counted { duration_ns: *duration_ns, values },
                ),
                _ => {
                    match record {
                        Record::Started(origin) => {
                            (source.origin, source.regions) = (*origin, vec![0])
                        }
                        Record::Gpus(ids) => {
                            source.gpus = ids.into_iter().map(|id| names.gpus.number(id)).collect();
                            source.has_work = true;
                        }
                        Record::Name(name) => source.names.push(names.kernels.number(name)),
                        Record::Regions(paths) => source.regions.push(names.number_regions(&paths)),
                        Record::Lost(launches, why) => *lost.entry(why).or_default() += launches,
                        Record::Note(note) => _ = notes.insert(note),
                        Record::Failed(why) => {
                            notes.insert(format!("kernels are not traced: {why}"));
                            (*has_failed, source.batches) = (true, 0);
                        }
                        _ => source.has_ended = true,
                    }
                    continue;
                }
            };
            let launch = launch.unwrap_or_default();
            let Some(&name) = source.names.get(name as usize) else { continue };
            let gpu = source.gpus.get(device as usize).copied();
            let gpu = gpu.unwrap_or_else(|| names.gpus.number(format!("device {device}")));
            let regions = source.regions.get(launch.regions as usize).copied().unwrap_or(0);
            visit(names, Work { process: &source.origin, name, gpu, regions, launch }, report);
        }
    }

    /// Ends a run. The names stay, for the next.
    pub(super) fn finish(&mut self) -> Completeness {
        let (sources, lost) = (std::mem::take(&mut self.sources), std::mem::take(&mut self.lost));
        let is_cut = sources.values().any(|source| source.has_work && !source.has_ended);
        let cut = "a process was killed, left by _exit or could not write its records, so its last kernels may be missing";
        let lacks_work = std::mem::take(&mut self.has_failed) || is_cut || !lost.is_empty();
        let losses = lost.iter().map(|(why, launches)| {
            format!(
                "{} of the launches are missing: {why}",
                table::number(Number::Whole(*launches))
            )
        });
        let notes = std::mem::take(&mut self.notes).into_iter().chain(losses);
        let notes = notes.chain(is_cut.then(|| cut.to_owned())).collect();
        let is_traced = sources.values().any(|source| source.batches > 0 && source.has_work);
        Completeness { is_traced, lacks_work, notes }
    }
}

impl Names {
    fn number_regions(&mut self, innermost: &[Vec<String>]) -> usize {
        let mut all = Vec::new();
        for path in innermost.iter().flat_map(|path| (1..=path.len()).rev().map(|end| &path[..end]))
        {
            let number = self.paths.number(path.to_vec());
            if !all.contains(&number) {
                all.push(number);
            }
        }
        self.regions.number(all)
    }

    /// As `step/forward`; empty outside all regions.
    #[cfg(feature = "cli")]
    pub(crate) fn region_of(&self, work: &Work<'_>) -> String {
        self.regions[work.regions]
            .first()
            .map(|path| self.paths[*path].join("/"))
            .unwrap_or_default()
    }
}
