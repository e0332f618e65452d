//! The sink of a component's tracer: it selects launches, ties them to regions, and sends records.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cpp_demangle::DemangleOptions;
use serde::{Deserialize, Serialize};

use super::open_regions::{Caller, OpenRegions, RegionPath};
use super::record::{Batch, Record};
use crate::Result;
use crate::component::kernels::{
    Activity, Dispatch, KernelSink, KernelTracer, KernelTracing, Launch, now_ns,
};
use crate::component::launch_filter::{LaunchFilter, LaunchSelector};
use crate::host::identity::Process;
use crate::host::threads::{Poller, lock};
use crate::host::{Host, slow_path};
use crate::results::Origin;

/// A process that is killed loses the kernels of its last period.
const FLUSH_PERIOD: Duration = Duration::from_millis(100);
/// Generated code can have a new name for each launch.
const MOST_NAMES: usize = 250_000;
const FURTHER_NAMES: &CStr = c"(kernels beyond the first 250,000 names)";

/// What to record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selection {
    /// Native events, for each selected launch.
    pub(crate) counters: Vec<String>,
    pub(crate) filter: LaunchFilter,
    /// Unless it is empty, a launch must be in a region of one of these names or paths.
    pub(crate) regions: Vec<String>,
    pub(crate) wants_calls: bool,
}

impl Selection {
    pub(crate) fn selects_all(&self) -> bool {
        self.filter.selects_all() && self.regions.is_empty()
    }

    fn selects_region(&self, path: &[String]) -> bool {
        let path = format!("/{}/", path.join("/"));
        self.regions.iter().any(|name| path.contains(&format!("/{}/", name.trim_matches('/'))))
    }
}

pub(super) struct Recorder {
    selection: Selection,
    selects_all: bool,
    open_regions: &'static OpenRegions,
    state: Mutex<State>,
    /// Locked before `state`. It keeps batches in order while launches go on.
    output: Mutex<Output>,
}

struct Output {
    send: Box<dyn FnMut(Batch) + Send>,
    recorder: (u32, u64),
    batches: u64,
}

struct State {
    records: Vec<Record>,
    selector: LaunchSelector,
    kernels: u64,
    names: HashMap<CString, Name>,
    /// The number of each set of regions, by its paths' ids, and whether it is selected.
    regions: HashMap<Vec<usize>, (u32, bool)>,
    paths: Vec<&'static dyn RegionPath>,
    ids: Vec<usize>,
    has_left_collectives: bool,
}

#[derive(Clone)]
struct Name {
    number: u32,
    text: Arc<str>,
}

/// A tracer with its recorder.
pub(super) struct Recording {
    recorder: Arc<Recorder>,
    tracer: Arc<dyn KernelTracer>,
    flusher: Option<Poller>,
    process: Process,
}

impl Recording {
    pub(super) fn start(
        tracing: &dyn KernelTracing,
        selection: Selection,
        send: impl FnMut(Batch) + Send + 'static,
    ) -> Result<Self> {
        let recorder = Arc::new(Recorder::new(selection, Box::new(send)));
        let started = tracing.trace(&recorder.selection.counters, Arc::clone(&recorder) as _);
        let failure = started.as_ref().err().map(|error| Record::Failed(error.to_string()));
        recorder.send(|state| state.records.extend(failure));
        let tracer: Arc<dyn KernelTracer> = started?.into();
        let flushed = Arc::clone(&tracer);
        // Without the thread, records come as buffers fill and at the stop.
        let flusher = Poller::start("hwcounters-gpu", FLUSH_PERIOD, move || flushed.flush()).ok();
        Ok(Self { recorder, tracer, flusher, process: Process::current() })
    }

    pub(super) fn is_of_this_process(&self) -> bool {
        self.process.is_current()
    }

    pub(super) fn stop(self, is_exiting: bool) {
        if !self.is_of_this_process() || is_exiting && self.tracer.is_interrupted() {
            // Its locks are held by the parent, or by the call that was interrupted.
            return std::mem::forget(self);
        }
        self.flusher.into_iter().for_each(Poller::finish);
        if self.tracer.stop(is_exiting) {
            self.recorder.send(|state| state.records.push(Record::Stopped));
        }
    }
}

impl Recorder {
    fn new(selection: Selection, send: Box<dyn FnMut(Batch) + Send>) -> Self {
        let state = State {
            records: vec![Record::Started(Box::new(Origin::here(&Host::system())))],
            selector: LaunchSelector::new(&selection.filter),
            kernels: 0,
            names: HashMap::new(),
            regions: HashMap::from([(Vec::new(), (0, selection.regions.is_empty()))]),
            paths: Vec::new(),
            ids: Vec::new(),
            has_left_collectives: false,
        };
        Self {
            selects_all: selection.selects_all(),
            selection,
            open_regions: OpenRegions::of_process(),
            state: Mutex::new(state),
            output: Mutex::new(Output {
                send,
                recorder: (std::process::id(), now_ns()),
                batches: 0,
            }),
        }
    }

    /// Sends what `add` adds, after all that came before it.
    fn send(&self, add: impl FnOnce(&mut State)) {
        let mut output = lock(&self.output);
        let records = {
            let mut state = lock(&self.state);
            add(&mut state);
            std::mem::take(&mut state.records)
        };
        let batch = Batch { recorder: output.recorder, number: output.batches, records };
        output.batches += 1;
        (output.send)(batch);
    }

    /// A launch by this thread now, and whether its regions are selected.
    fn launch(&self, state: &mut State) -> (Launch, bool) {
        let caller = Caller::get();
        let State { records, regions, paths, ids, .. } = state;
        self.open_regions.of_launch(caller, paths);
        ids.clear();
        ids.extend(paths.iter().map(|path| path.id()));
        let (regions, is_selected) = regions.get(ids).copied().unwrap_or_else(|| {
            let names: Vec<_> = paths.iter().map(|path| path.names()).collect();
            let is_selected = self.selection.regions.is_empty()
                || names.iter().any(|path| self.selection.selects_region(path));
            records.push(Record::Regions(names));
            let known = (regions.len() as u32, is_selected);
            *regions.entry(ids.clone()).or_insert(known)
        });
        (Launch { regions, thread: caller.id, at_ns: now_ns(), ..Launch::default() }, is_selected)
    }
}

impl State {
    fn name(&mut self, symbol: &CStr) -> Name {
        if let Some(known) = self.names.get(symbol) {
            return known.clone();
        }
        if self.names.len() >= MOST_NAMES && symbol != FURTHER_NAMES {
            return self.name(FURTHER_NAMES);
        }
        let text = slow_path(|| demangled(symbol));
        let name = Name { number: self.names.len() as u32, text: text.as_str().into() };
        self.records.push(Record::Name(text));
        self.names.entry(symbol.to_owned()).or_insert(name).clone()
    }
}

fn demangled(symbol: &CStr) -> String {
    let plain =
        || if symbol.is_empty() { "(unnamed)".into() } else { symbol.to_string_lossy().into() };
    crate::demangle::cpp(symbol.to_bytes(), DemangleOptions::new()).unwrap_or_else(plain)
}

/// Counting runs kernels one at a time, and these wait for each other.
fn is_collective(name: &str) -> bool {
    let name = name.trim_start_matches("void ");
    name.starts_with("nccl") || name.starts_with("rccl")
}

impl KernelSink for Recorder {
    fn gpus(&self, ids: Vec<String>) {
        self.send(|state| state.records.push(Record::Gpus(ids)));
    }

    fn launching_kernel(&self, symbol: &CStr) -> Launch {
        let state = &mut *lock(&self.state);
        let (mut launch, is_in_region) = self.launch(state);
        launch.index = state.kernels;
        state.kernels += 1;
        if self.selects_all && self.selection.counters.is_empty() {
            return launch;
        }
        let name = state.name(symbol).text;
        launch.is_filtered_out = !(state.selector.selects(&name) && is_in_region);
        launch.is_counted = !launch.is_filtered_out && !self.selection.counters.is_empty();
        if launch.is_counted
            && is_collective(&name)
            && !self.selection.filter.names_explicitly(&name)
        {
            launch.is_counted = false;
            if !std::mem::replace(&mut state.has_left_collectives, true) {
                let note = "the kernels of collectives are timed but not counted, as counting can hang them; --kernel-name can ask for them";
                state.records.push(Record::Note(note.to_owned()));
            }
        }
        launch
    }

    fn launching_other(&self) -> Launch {
        let (launch, is_in_region) = self.launch(&mut lock(&self.state));
        Launch { is_filtered_out: !(is_in_region && self.selection.filter.selects_all()), ..launch }
    }

    fn wants_calls(&self) -> bool {
        self.selection.wants_calls
    }

    fn activities(&self, activities: &[Activity<'_>]) {
        // A few at a time, since launches wait for the lock.
        for some in activities.chunks(16) {
            let state = &mut *lock(&self.state);
            for Activity { kind, name, device, stream, span, bytes, launch } in some.iter().cloned()
            {
                let name = state.name(name).number;
                let is_selected =
                    self.selection.regions.is_empty() && self.selection.filter.selects_all();
                let unknown = Launch { is_filtered_out: true, ..Launch::default() };
                let launch = launch.or(Some(unknown).filter(|_| !is_selected));
                state.records.push(Record::Ran(
                    kind, name, device, stream, span.start, span.end, bytes, launch,
                ));
            }
        }
        self.send(|_| {});
    }

    fn dispatches(&self, dispatches: &[Dispatch<'_>]) {
        self.send(|state| {
            for Dispatch { symbol, device, launch, duration_ns, values } in
                dispatches.iter().cloned()
            {
                let name = state.name(symbol).number;
                let values =
                    values.iter().map(|value| value.is_finite().then_some(*value)).collect();
                state.records.push(Record::Counted(name, device, duration_ns, values, launch));
            }
        });
    }

    fn lost(&self, launches: u64, why: &str) {
        if launches > 0 {
            self.send(|state| state.records.push(Record::Lost(launches, why.to_owned())));
        }
    }

    fn note(&self, note: String) {
        self.send(|state| state.records.push(Record::Note(note)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mangled_names_are_demangled() {
        let symbols = [c"_Z10vector_addPfS_i", c"f", c"triton_poi_fused_add_0", c"_Zbroken", c""];
        let names = [
            "vector_add(float*, float*, int)",
            "f",
            "triton_poi_fused_add_0",
            "_Zbroken",
            "(unnamed)",
        ];
        assert_eq!(symbols.map(demangled), names);
    }

    #[test]
    fn a_region_is_selected_by_whole_names() {
        let path = ["step", "forward", "attention"].map(String::from);
        let selects = |name: &str| {
            Selection { regions: vec![name.into()], ..Selection::default() }.selects_region(&path)
        };
        assert!(
            ["step", "forward", "step/forward", "/step/", "attention"].into_iter().all(selects)
        );
        assert!(!["ward", "step/attention", "Step"].into_iter().any(selects));
    }
}
