//! Tracing the process's kernels and copies: CUPTI's callbacks tell of each launch, and its
//! activity records tell later when the work ran.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, RwLock};

use super::kernel_counter::KernelCounter;
use super::launches::{Launches, Pending};
use crate::component::kernels::{
    Activity, ActivityKind, KernelSink, KernelTracer, Launch, REQUEST_VARIABLE,
};
use crate::drivers::nvidia::cupti::{
    Callback, Cupti, Dispatcher, Instance, KernelTiming, Listener, Listening, OwnCalls, Record,
    RecordListener, Recording, Work, WorkKind,
};
use crate::drivers::nvidia::driver::{Context, Driver};
use crate::drivers::once_map::OnceMap;
use crate::host::SavedErrno;
use crate::host::identity::Process;
use crate::host::threads::lock;
use crate::{Error, ErrorKind, Host, Result};

const NO_RECORD: &str = "CUPTI gave no record of them. If the program has a profiler of its own, such as torch.profiler, that took CUPTI's records over and hwcounters gave way";
const UNFINISHED: &str =
    "they had not finished when the program ended, or CUPTI had no GPU memory for their times";
const DURING_CAPTURE: &str = "kernels ran while another stream was captured into a graph; they are not numbered or counted, and a filter leaves them out";

/// The profiler runs it beside each kernel that it counts, under that kernel's correlation id.
const PROFILERS_OWN: &CStr = c"WaitNs";

static ALL: OnceMap<Instance, Handle> = OnceMap::new();

/// It lives for good, as CUPTI may call back at any time.
struct Tracer {
    cupti: Arc<Cupti>,
    driver: Arc<Driver>,
    process: Process,
    run: RwLock<Option<Arc<Run>>>,
    /// Callbacks never take this lock: CUPTI makes them while it is held.
    hooks: Mutex<Option<(Listening, Recording)>>,
    /// Each is locked from the start of a launch on its GPU to the end, so that the profiler sees
    /// the launches in our order.
    counters: OnceMap<usize, Mutex<Option<KernelCounter>>>,
}

/// What lasts from a start to its stop.
struct Run {
    sink: Arc<dyn KernelSink>,
    metrics: Vec<String>,
    timing: Arc<KernelTiming>,
    launches: Mutex<Launches>,
    first_work: Once,
    /// Graph captures under way. A launch may then be one that does not run.
    captures: AtomicU32,
    uncounted_graph: Once,
    during_capture: Once,
    /// No further launch may start the profiler.
    is_stopping: AtomicBool,
}

type CounterGuard = MutexGuard<'static, Option<KernelCounter>>;

thread_local! {
    /// During a launch, its GPU's counter and whether the launch is in the batch.
    static HELD: RefCell<Option<(CounterGuard, bool)>> = const { RefCell::new(None) };
    /// Unlike `HELD` it has no destructor, so exit handlers can still read it.
    static IS_LAUNCHING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
struct Handle(&'static Tracer);

pub(super) fn start(
    cupti: &Arc<Cupti>,
    driver: &Arc<Driver>,
    metrics: Vec<String>,
    sink: Arc<dyn KernelSink>,
) -> Result<Box<dyn KernelTracer>> {
    let new = || Tracer {
        cupti: Arc::clone(cupti),
        driver: Arc::clone(driver),
        process: Process::current(),
        run: RwLock::default(),
        hooks: Mutex::default(),
        counters: OnceMap::new(),
    };
    let handle = ALL.get_or_init(&cupti.instance(), || Handle(Box::leak(Box::new(new()))));
    let tracer = handle.0;
    let mut hooks = lock(&tracer.hooks);
    if hooks.is_some() {
        return Err(Error::new(ErrorKind::Busy, "kernels are being traced already"));
    }
    let listening = Dispatcher::of(cupti).listen(handle)?;
    let recording = Recording::start(cupti, tracer)?;
    let timing = Arc::clone(&recording.timing);
    *hooks = Some((listening, recording));
    let (launches, captures, is_stopping) = Default::default();
    let [first_work, uncounted_graph, during_capture] = [const { Once::new() }; 3];
    tracer.set_run(Some(Run {
        sink,
        metrics,
        timing,
        launches,
        first_work,
        captures,
        uncounted_graph,
        during_capture,
        is_stopping,
    }));
    Ok(Box::new(*handle))
}

/// Whether this process's kernels are being patched for their times, by any copy of the library.
pub(super) fn is_timing_kernels(host: &Host) -> bool {
    let is_timing = |handle: &Handle| handle.0.process.is_current() && handle.0.run().is_some();
    host.var_path(REQUEST_VARIABLE).is_some() || ALL.values().any(is_timing)
}

impl Tracer {
    fn run(&self) -> Option<Arc<Run>> {
        self.run.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set_run(&self, run: Option<Run>) {
        *self.run.write().unwrap_or_else(PoisonError::into_inner) = run.map(Arc::new);
    }

    fn each_counter(&self, act: impl Fn(&mut KernelCounter)) {
        let _own_calls = OwnCalls::begin();
        self.counters.values().for_each(|counter| lock(counter).iter_mut().for_each(&act));
    }

    /// Locks the counter of the launch's GPU, and has the profiler running if and only if the
    /// launch is to be counted.
    fn prepare_counter(&'static self, run: &Run, work: &Work<'_>, launch: &mut Launch) {
        let _own_calls = OwnCalls::begin();
        let Some(device) = self.driver.device_of(work.context) else {
            launch.is_counted = false;
            return;
        };
        let mut guard = lock(self.counters.get_or_init(&device, Mutex::default));
        if run.is_stopping.load(SeqCst) {
            launch.is_counted = false;
            return;
        }
        let counter = guard.get_or_insert_with(|| {
            KernelCounter::new(
                &self.cupti,
                &self.driver,
                device,
                &run.metrics,
                &run.sink,
                &run.timing,
            )
        });
        if launch.is_counted && run.captures.load(SeqCst) == 0 {
            launch.is_counted =
                counter.count(work.symbol.unwrap_or_default(), *launch, work.context);
        } else {
            launch.is_counted = false;
            counter.end_batch();
        }
        // It fails only in a thread's last destructors, and then just lets go.
        let _ = HELD.try_with(|held| held.replace(Some((guard, launch.is_counted))));
    }
}

impl Listener for Handle {
    fn on_callback(&self, callback: Callback, context: Context) {
        let Some(run) = (callback != Callback::Launch).then(|| self.0.run()).flatten() else {
            return;
        };
        match callback {
            Callback::CaptureBegin => {
                run.captures.fetch_add(1, SeqCst);
                // Waiting for a GPU during the capture would make it fail.
                self.0.each_counter(KernelCounter::end_batch);
            }
            Callback::CaptureEnd => {
                _ = run.captures.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
            }
            Callback::ContextDestroying => {
                self.0.each_counter(|counter| counter.context_ending(context))
            }
            Callback::ContextCreated | Callback::Launch => {}
        }
    }

    fn before_work(&self, work: &Work<'_>) {
        IS_LAUNCHING.set(true);
        let Some(run) = self.0.run() else { return };
        let _errno = SavedErrno::save();
        run.first_work.call_once(|| {
            let _own_calls = OwnCalls::begin();
            let gpus = self.0.driver.gpus().unwrap_or_default();
            run.sink.gpus(gpus.into_iter().map(|gpu| gpu.address).collect());
        });
        let is_kernel = work.kind == WorkKind::Kernel && run.captures.load(SeqCst) == 0;
        let mut launch = match is_kernel {
            true => run.sink.launching_kernel(work.symbol.unwrap_or_default()),
            false => run.sink.launching_other(),
        };
        if !run.metrics.is_empty() && work.kind != WorkKind::Copy {
            self.0.prepare_counter(&run, work, &mut launch);
            if work.kind == WorkKind::Graph {
                let note = "kernels in CUDA graphs are timed but not counted";
                run.uncounted_graph.call_once(|| run.sink.note(note.to_owned()));
            }
        }
        lock(&run.launches).add(work.correlation, work.kind, launch, is_kernel);
    }

    fn after_work(&self, work: &Work<'_>, is_queued: bool) {
        if let Some((mut counter, true)) = HELD.try_with(RefCell::take).ok().flatten()
            && !is_queued
        {
            counter.iter_mut().for_each(KernelCounter::forget_last);
        }
        if !is_queued {
            self.0.run().and_then(|run| lock(&run.launches).settle(work.correlation, true));
        }
        IS_LAUNCHING.set(false);
    }
}

impl RecordListener for Tracer {
    fn on_records(&self, records: &[Record<'_>]) {
        let Some(run) = self.run().filter(|_| self.process.is_current()) else { return };
        let (mut activities, mut unfinished) = (Vec::with_capacity(records.len()), 0);
        let (mut launches, mut ran_during_capture) = (lock(&run.launches), false);
        for record in records {
            if !run.metrics.is_empty() && record.name == PROFILERS_OWN {
                continue;
            }
            let pending = launches.settle(record.correlation, record.is_kernel);
            // Replaying a kernel adds records, of it and of the copies that restore its memory.
            if pending
                .is_some_and(|it| it.launch.is_counted && !(it.is_awaited && record.is_kernel))
            {
                continue;
            }
            ran_during_capture |= record.is_kernel && pending.is_some_and(Pending::is_in_capture);
            let launch = pending.map(|it| (it.kind, it.launch));
            if record.span.start == 0 || record.span.end < record.span.start {
                // A kernel that is replayed has no times here, but its dispatch has.
                unfinished += u64::from(!pending.is_some_and(|it| it.launch.is_counted));
                continue;
            }
            activities.push(Activity {
                kind: match launch {
                    _ if !record.is_kernel => ActivityKind::Copy,
                    Some((WorkKind::Graph, _)) => ActivityKind::GraphKernel,
                    _ => ActivityKind::Kernel,
                },
                name: record.name,
                device: record.device,
                stream: record.stream.into(),
                span: record.span.clone(),
                bytes: record.bytes,
                launch: launch.map(|(_, launch)| launch),
            });
        }
        drop(launches);
        if ran_during_capture {
            run.during_capture.call_once(|| run.sink.note(DURING_CAPTURE.to_owned()));
        }
        run.sink.activities(&activities);
        run.sink.lost(unfinished, UNFINISHED);
    }
}

impl KernelTracer for Handle {
    fn flush(&self) {
        let is_quiet = self.0.run().is_some_and(|run| run.captures.load(SeqCst) == 0);
        if let Some((_, recording)) = lock(&self.0.hooks).as_ref().filter(|_| is_quiet) {
            let _told_at_the_stop = recording.flush(false);
        }
    }

    fn is_interrupted(&self) -> bool {
        IS_LAUNCHING.get() || OwnCalls::are_under_way()
    }

    fn stop(&self, is_exiting: bool) -> bool {
        let tracer = self.0;
        // Flushing in a forked child hangs.
        if !tracer.process.is_current() || OwnCalls::are_under_way() {
            return false;
        }
        let mut hooks = lock(&tracer.hooks);
        let Some(((listening, recording), run)) = hooks.take().zip(tracer.run()) else {
            return false;
        };
        run.is_stopping.store(true, SeqCst);
        tracer.each_counter(KernelCounter::release);
        if !is_exiting && run.captures.load(SeqCst) == 0 {
            let gpus = tracer.driver.gpus().map_or(0, |gpus| gpus.len());
            (0..gpus).for_each(|device| tracer.driver.wait_for_all_streams(device));
            // Or another thread's later launches would come in the next profile.
            recording.disable();
        }
        if let Err(error) = recording.flush(true) {
            run.sink.note(error.to_string());
        }
        tracer.set_run(None);
        tracer.counters.values().for_each(|counter| *lock(counter) = None);
        run.sink.lost(std::mem::take(&mut *lock(&run.launches)).finish(), NO_RECORD);
        if is_exiting {
            // CUDA may be half torn down.
            std::mem::forget((listening, recording));
        }
        true
    }
}
