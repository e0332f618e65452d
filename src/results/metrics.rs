//! Applying groups' formulas to a document's values.

use super::document::{Document, Region, Seconds};
use super::functions::Function;
use super::value::{Metric, Value};
use crate::event::apu::{self, Consumer};
use crate::event::label::Labelled;
use crate::event::measure::{Measure, Number};
use crate::presets::groups::Group;
use crate::{Kind, Scope};

/// The event whose samples give a function's CPU time.
pub(crate) const CLOCK: &str = "OS_TASK_CLOCK";
/// With fewer samples of every event in it, a metric is mostly chance.
const SAMPLES_FOR_METRIC: u64 = 20;

impl Document {
    /// Sets each metric whose events are there. Values from several passes were not counted
    /// together, so what follows from them is an estimate.
    pub(crate) fn derive(&mut self, groups: &[&Group]) {
        let several_passes = self.origin.passes > Some(1);
        let wall = self.seconds.map(|seconds| Measure::exact(Number::Real(seconds)));
        let wall = wall.unwrap_or(Measure::NOT_COUNTED);
        self.derived = derive(groups, &self.totals, wall, several_passes);
        for part in &mut self.by_cpu {
            part.derived = derive(groups, &part.values, wall, several_passes);
        }
        let hosts = self.inputs.as_ref().map_or(1, |inputs| inputs.hosts);
        let cpus = self.origin.machine.as_ref().and_then(|machine| machine.cpus);
        let cpus = cpus.map_or(f64::INFINITY, |cpus| cpus as f64 * hosts as f64);
        for region in &mut self.regions {
            let wall =
                if region.threads_took_turns(cpus) { Measure::NOT_COUNTED } else { region.wall() };
            region.derived = derive(groups, &region.values, wall, several_passes);
        }
        self.derive_for_functions(groups);
        for kernel in &mut self.kernels {
            // Only where all its launches were counted do the counts belong to that time.
            let is_whole = kernel.values.iter().all(|value| value.partial.is_none());
            let time = kernel.time.as_ref().filter(|_| is_whole);
            let time = time.map_or(Measure::NOT_COUNTED, Value::measure);
            kernel.derived = derive(groups, &kernel.values, time, false);
        }
        let regions = self.regions.iter().flat_map(|region| &region.values);
        let has_apu = regions.chain(&self.totals).any(|it| consumer(it) == Some(Consumer::Apu));
        if has_apu && !self.notes.iter().any(|note| note.contains(apu::WHY_NO_SUM)) {
            self.notes.push(apu::WHY_NO_SUM.to_owned());
        }
    }

    pub(super) fn note_idle_groups(&mut self, groups: &[&Group]) {
        for group in groups {
            let sections = self.regions.iter().map(|region| &region.values).chain([&self.totals]);
            let mut metrics =
                sections.map(|all| derive(&[group], all, Measure::NOT_COUNTED, false));
            let name = &group.name;
            let note = format!(
                "the files lack the events of group {name}; count them with `counters-stat -g {name}`"
            );
            if metrics.all(|metrics| metrics.is_empty()) && !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}

impl Region {
    /// What a merged region's rates are divided by. Ranks and threads are taken to run side by
    /// side, which for threads is a guess.
    pub(crate) fn wall(&self) -> Measure {
        let measure = self.seconds.and_then(|seconds| {
            Some(Measure::new(Number::Real(seconds.wall?), 1.0, seconds.wall_total.is_some()))
        });
        measure.unwrap_or(Measure::NOT_COUNTED)
    }

    /// Whether so many `cpus` cannot have done its threads' work in the busiest one's time. Then
    /// the threads began and ended at different times, and how long they took together is unknown.
    fn threads_took_turns(&self, cpus: f64) -> bool {
        /// A team that is somewhat larger than the machine still runs side by side.
        const MOST_THREADS_A_CPU: f64 = 4.0;
        let Some(Seconds { total, wall: Some(wall), wall_total: Some(_), .. }) = self.seconds
        else {
            return false;
        };
        let mut clocks = self.values.iter().filter(|it| it.name.eq_ignore_ascii_case(CLOCK));
        match clocks.find_map(|clock| clock.measure().number) {
            Some(nanoseconds) => nanoseconds.to_f64() / 1e9 > cpus * wall,
            None => {
                total > cpus * wall && self.threads.unwrap_or(1) as f64 > MOST_THREADS_A_CPU * cpus
            }
        }
    }
}

impl Document {
    pub(crate) fn derive_for_functions(&mut self, groups: &[&Group]) {
        let of_regions = self.regions.iter_mut().flat_map(|region| &mut region.functions);
        self.functions.iter_mut().chain(of_regions).for_each(|function| function.derive(groups));
    }
}

impl Function {
    fn derive(&mut self, groups: &[&Group]) {
        self.inlined.iter_mut().for_each(|inlined| inlined.derive(groups));
        let find = |name: &str| self.values.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        let is_sampled = |value: &Value| value.samples >= Some(SAMPLES_FOR_METRIC);
        if !self.values.iter().any(is_sampled) {
            return self.derived.clear();
        }
        // A rate's error is that of its time, so a few samples of the clock give none.
        let time = find(CLOCK).filter(|clock| is_sampled(clock));
        let seconds = time.map_or(Measure::NOT_COUNTED, |clock| Measure {
            number: clock.value.map(|nanoseconds| Number::Real(nanoseconds.to_f64() / 1e9)),
            ..clock.measure()
        });
        let mut derived = derive(groups, &self.values, seconds, true);
        derived.retain(|metric| {
            let definitions = groups.iter().flat_map(|group| &group.metrics);
            let definition = definitions.into_iter().find(|it| it.text == metric.formula);
            let events = || definition.into_iter().flat_map(|it| it.events());
            // CPU time over CPU time says nothing.
            metric.value.value.is_some()
                && events().any(|name| !name.eq_ignore_ascii_case(CLOCK))
                && events().filter_map(find).any(is_sampled)
        });
        self.derived = derived;
    }
}

impl Metric {
    /// Groups may share a metric.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.value.name, &self.formula) == (&other.value.name, &other.formula)
    }
}

fn consumer(value: &Value) -> Option<Consumer> {
    // A GPU's instance is its PCI address. A sum over several GPUs has none.
    let is_address = |text: &str| matches!(text.as_bytes(), [.., b':', _, _, b'.', _]);
    let is_of_gpu = value.instance.as_deref().is_some_and(is_address)
        || value.name.to_ascii_uppercase().contains("GPU_");
    Consumer::of(is_of_gpu, value.scope, &value.unit)
}

pub(crate) fn derive(
    groups: &[&Group],
    values: &[Value],
    wall: Measure,
    is_estimate: bool,
) -> Vec<Metric> {
    let find = |name: &str| {
        let name = Labelled::parse(name).name;
        let value = values.iter().find(|value| value.name.eq_ignore_ascii_case(name))?;
        // A whole machine's task clock runs while the CPUs are idle too.
        let is_idle_time = value.scope > Scope::Process && name.eq_ignore_ascii_case(CLOCK);
        (!is_idle_time).then_some(value)
    };
    let value_of = |name: &str| find(name).map(Value::measure);
    let mut metrics: Vec<Metric> = Vec::new();
    for group in groups {
        for (at, timeless) in group.derive(value_of, None).into_iter().enumerate() {
            let (definition, mut measure) = (timeless.metric, timeless.measure);
            if apu::counts_twice(&definition.formula, &|name| consumer(find(name)?)) {
                continue;
            }
            let mut window = None;
            if measure.number.is_none() {
                // A rate. Shared counters say which time they cover, however calls overlapped.
                let windows = definition.events().map(|name| find(name)?.window);
                let windows = windows.collect::<Option<Vec<_>>>().into_iter().flatten();
                window = windows.max_by(|a, b| a.seconds.total_cmp(&b.seconds));
                let seconds = window.map(|it| it.seconds).or(wall.number.map(Number::to_f64));
                measure = group.derive(value_of, seconds)[at].measure;
                measure.estimated |= window.is_none() && wall.estimated;
            }
            // A socket's count for each of a thread's holds only if nothing else ran there. Under
            // a whole-machine target both are shared.
            let scopes = || definition.events().filter_map(|name| Some(find(name)?.scope));
            let is_mixed = scopes().any(|scope| scope <= Scope::Process)
                && scopes().any(|scope| scope > Scope::Process);
            measure.estimated |= is_estimate || is_mixed;
            let plain = Value::plain(&definition.name, &definition.unit, Kind::Ratio, measure);
            let (group, formula) = (group.name.clone(), definition.text.clone());
            let scope = scopes().max().filter(|_| is_mixed).unwrap_or(plain.scope);
            let metric = Metric { value: Value { window, scope, ..plain }, group, formula };
            if !metrics.iter().any(|known| known.is_like(&metric)) {
                metrics.push(metric);
            }
        }
    }
    metrics
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status;
    use crate::presets::definitions::Definitions;

    #[test]
    fn a_metric_over_a_sockets_count_and_a_threads_is_marked() {
        let groups = &Definitions::built_in().unwrap().groups;
        let cache = groups.iter().find(|group| group.name == "CACHE").unwrap();
        let count = Measure::exact(Number::Whole(1000));
        let value = |name, scope| Value { scope, ..Value::plain(name, "", Kind::Counter, count) };
        let marks = |target| {
            let shared = ["PAPI_L3_TCM", "PAPI_L3_TCA"].map(|name| value(name, Scope::Socket));
            let values = [&shared[..], &[value("PAPI_TOT_INS", target)]].concat();
            let metrics = derive(&[cache], &values, Measure::NOT_COUNTED, false);
            metrics.iter().map(|it| (it.value.status, it.value.scope)).collect::<Vec<_>>()
        };
        // The miss rate, then misses per 1000 instructions.
        let plain = (Status::Exact, Scope::Process);
        assert_eq!(marks(Scope::Thread), [plain, (Status::Estimated, Scope::Socket)]);
        assert_eq!(marks(Scope::Machine), [plain, plain]);
    }
}
