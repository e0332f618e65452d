//! Deciding how each GPU event of a pass is counted: for each kernel, by sampling or by waiting, and
//! on which GPUs.

use std::path::PathBuf;

use super::devices::OnGpus;
use crate::component::launch_filter::LaunchFilter;
use crate::component::{Component, Options};
use crate::event::label::Labelled;
use crate::event::name::split_list;
use crate::kernels::{self, Sampled, Selection};
use crate::results::Origin;
use crate::run::counter_file::CounterFile;
use crate::run::events::components;
use crate::run::libraries;
use crate::run::settings::{GpuSettings, Settings};
use crate::{Error, EventInfo, Kind, Plan, Registry, Result, Target};

/// A rank's number among those of its node, from each launcher.
const LOCAL_RANKS: [&str; 7] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

/// The GPUs' part in one pass.
#[derive(Clone, Debug, Default)]
pub(in crate::run) struct GpuPass {
    /// What the program records of its kernels; `None` if they are not traced.
    pub(in crate::run) selection: Option<Selection>,
    /// The component of the selection's counters.
    pub(in crate::run) component: String,
    /// Their positions among the native events of the run's kernels.
    pub(super) counters: Vec<usize>,
    pub(super) replays_kernels: bool,
    kernel_events: Vec<String>,
    /// The events that regions get from samples.
    pub(super) sampled: Vec<String>,
    /// Whether the program takes the samples, as some events can be counted only there.
    pub(in crate::run) is_sampled_inside: bool,
    /// For each GPU, the events that one process at a time can count, if another may come first.
    pub(super) exclusive: Vec<Vec<String>>,
    /// Such events of the GPUs that are left to the node's other ranks.
    pub(super) of_other_ranks: Vec<String>,
    pub(super) on_gpus: Vec<OnGpus>,
    pub(in crate::run) notes: Vec<String>,
}

impl GpuPass {
    pub(in crate::run) fn is_sampled(&self, name: &str) -> bool {
        self.sampled.iter().any(|sampled| sampled == name)
    }

    /// Whether some events are there only in case the program uses their GPU.
    pub(in crate::run) fn tries_all_gpus(&self) -> bool {
        !self.on_gpus.is_empty()
    }

    /// The name that the user wrote for it.
    pub(in crate::run) fn written<'a>(&'a self, name: &'a str) -> &'a str {
        self.on_gpus.iter().find(|event| event.has(name)).map_or(name, |event| &event.name)
    }
}

pub(in crate::run) struct GpuPlanner<'a> {
    run: &'a Settings,
    settings: &'a GpuSettings,
    shows_kernels: bool,
    /// Those of a counter file.
    only_gpus: Vec<usize>,
    /// The events that the user has named, and not got from a group.
    named: Vec<String>,
    /// Among the ranks of this node, if there may be several.
    local_rank: Option<usize>,
}

impl<'a> GpuPlanner<'a> {
    pub(in crate::run) fn new(
        run: &'a Settings,
        file: Option<&CounterFile>,
        origin: &Origin,
    ) -> Self {
        let (settings, host) = (&run.gpu, Registry::global().host());
        let lines = file.iter().flat_map(|file| &file.passes);
        let typed = run.events.iter().flat_map(|list| split_list(list)).map(String::from);
        let local = host.var_text(&LOCAL_RANKS).and_then(|text| text.parse().ok());
        let rank = origin.rank.filter(|_| origin.world_size != Some(1));
        Self {
            run,
            settings,
            shows_kernels: settings.kernels || lines.clone().any(|line| !line.filter.selects_all()),
            only_gpus: file.map(|file| file.gpus.clone()).unwrap_or_default(),
            named: typed.chain(lines.flat_map(|line| line.events.clone())).collect(),
            local_rank: rank.map(|rank| local.unwrap_or(rank as usize)),
        }
    }

    pub(super) fn settings(&self) -> &GpuSettings {
        self.settings
    }

    pub(in crate::run) fn shows_kernels(&self) -> bool {
        self.shows_kernels
    }

    pub(super) fn only_gpus(&self) -> Vec<usize> {
        self.only_gpus.clone()
    }

    pub(in crate::run) fn is_of_kernels(&self, name: &str) -> bool {
        let is_traced = |info: EventInfo| components(&info).any(|it| it.kernel_tracing().is_some());
        let is_of_device = name.to_lowercase().replace(' ', "").contains(":scope=device");
        self.shows_kernels && !is_of_device && describe(name, Target::Thread).is_ok_and(is_traced)
    }

    /// Gives the names that are counted as any other event is. A counter file's `filter` applies
    /// where the flags have none.
    pub(in crate::run) fn place(
        &self,
        names: &[String],
        filter: &LaunchFilter,
    ) -> Result<(Vec<String>, GpuPass)> {
        let mut pass = GpuPass::default();
        if !self.run.counts_command() {
            if self.shows_kernels {
                return Err(Error::invalid(
                    "kernels are traced only in a command that counters-stat launches",
                ));
            }
            return Ok((names.to_vec(), pass));
        }
        let (mut others, mut of_gpus) = (Vec::new(), Vec::new());
        for name in names {
            if self.is_of_kernels(name) {
                kernels::plan(&[name])?;
                pass.kernel_events.push(name.clone());
                continue;
            }
            let on_gpus = (self.run.target == Target::Launched && self.only_gpus.is_empty())
                .then(|| OnGpus::find(&Labelled::parse(name), |name| self.describe_gpu_event(name)))
                .flatten();
            let members =
                on_gpus.as_ref().map(|it| it.members.iter().map(|it| it.name.clone()).collect());
            let members: Vec<_> = members.unwrap_or_else(|| vec![name.clone()]);
            of_gpus.extend(
                members.iter().filter_map(|member| Some((name, self.describe_gpu_event(member)?))),
            );
            others.extend(members);
            pass.on_gpus.extend(on_gpus);
        }
        if self.run.counts_regions() {
            self.choose_sampling(&of_gpus, &mut pass)?;
        }
        self.share_counters(&of_gpus, &mut pass);
        let wants_timeline = self.run.trace.is_some() && (self.run.markers || !of_gpus.is_empty());
        let falsified = of_gpus.iter().find(|(_, info)| is_falsified(info)).map(|it| it.0);
        let is_traced = if self.shows_kernels {
            tracers(|_| true).map(|()| true)?
        } else if let Some(name) = falsified.filter(|_| pass.sampled.is_empty()) {
            let note = format!("kernels are not traced, since that would falsify {name}");
            pass.notes.extend(wants_timeline.then_some(note));
            false
        } else {
            let wants_times = self.run.counts_regions() && self.settings.wait == Some(false);
            !pass.sampled.is_empty()
                || wants_times && !pass.is_sampled_inside && tracers(|_| true).is_ok()
                || wants_timeline && tracers(is_loadable).is_ok()
        };
        pass.notes.extend(falsified.filter(|_| is_traced).map(|name| {
            format!("{name} includes the instructions that tracing adds to each kernel")
        }));
        pass.selection = is_traced.then(|| Selection {
            filter: if self.settings.filter.selects_all() { filter } else { &self.settings.filter }
                .clone(),
            regions: self.settings.kernel_regions.clone(),
            wants_calls: self.run.trace.is_some(),
            counters: Vec::new(),
        });
        Ok((others, pass))
    }

    fn describe_gpu_event(&self, name: &str) -> Option<EventInfo> {
        let target = if self.run.counts_regions() { Target::Thread } else { self.run.target };
        describe(name, target)
            .ok()
            .filter(|info| components(info).map(|it| it.gpu_vendor().is_some()).min() == Some(true))
    }

    /// One wait makes all the others free, so either every GPU event is sampled or none.
    fn choose_sampling(&self, events: &[(&String, EventInfo)], pass: &mut GpuPass) -> Result<()> {
        let waiting = || events.iter().filter(|(_, info)| info.kind != Kind::Gauge);
        let stays_exact = |(written, info): &(&String, EventInfo)| {
            let is_named = self.named.iter().any(|name| {
                name.eq_ignore_ascii_case(written)
                    || written.starts_with(&format!("{name}:device="))
            });
            is_named && !info.unit.ends_with('J')
        };
        let is_asked_for = self.settings.wait == Some(false);
        if waiting().next().is_none()
            || self.settings.wait.unwrap_or_else(|| waiting().any(stays_exact))
        {
            return Ok(());
        }
        let names: Vec<_> = events.iter().map(|(_, info)| info.name.clone()).collect();
        let vendors: Vec<_> = events
            .iter()
            .flat_map(|(_, info)| components(info))
            .map(|it| it.gpu_vendor())
            .collect();
        // The program may have a tracing library that we do not find.
        let can_trace =
            tracers(|it| vendors.contains(&it.gpu_vendor()) && (is_asked_for || is_loadable(it)));
        let mut used = events.iter().flat_map(|(_, info)| components(info));
        let is_inside = used.any(|component| component.capabilities().in_process_only);
        match can_trace.and_then(|()| Sampled::check(&names)) {
            Ok(_) if is_inside => pass.is_sampled_inside = true,
            Ok(_) => pass.sampled = names,
            Err(why) => pass
                .notes
                .push(format!("regions wait for the GPU at each begin and end: {}", why.message())),
        }
        Ok(())
    }

    /// Where the launcher counts a GPU that another may want, being second is no failure.
    fn share_counters(&self, events: &[(&String, EventInfo)], pass: &mut GpuPass) {
        let is_outside = !self.run.counts_regions() || !pass.sampled.is_empty();
        let may_be_second = self.local_rank.is_some()
            || pass.tries_all_gpus()
            || !pass.sampled.is_empty()
            || self.shows_kernels;
        let is_exclusive =
            |info: &EventInfo| components(info).any(|it| it.capabilities().is_exclusive);
        let mut by_gpu: Vec<(Option<String>, Vec<String>)> = Vec::new();
        for (_, info) in
            events.iter().filter(|(_, info)| is_outside && may_be_second && is_exclusive(info))
        {
            // Every rank sees every GPU, and most programs take the one of their local rank.
            let ours = pass
                .on_gpus
                .iter()
                .find(|it| it.has(&info.name) && !it.is_all)
                .zip(self.local_rank);
            if ours
                .is_some_and(|(all, rank)| all.members[rank % all.members.len()].name != info.name)
            {
                pass.of_other_ranks.push(info.name.clone());
                continue;
            }
            let gpu = describe(&info.name, Target::Launched).ok().and_then(|info| info.instance);
            match by_gpu.iter_mut().find(|(known, _)| *known == gpu) {
                Some((_, names)) => names.push(info.name.clone()),
                None => by_gpu.push((gpu, vec![info.name.clone()])),
            }
        }
        pass.exclusive = by_gpu.into_iter().map(|(_, names)| names).collect();
    }

    /// The plan of all events that `passes` count for each kernel.
    pub(in crate::run) fn kernel_plan<'p>(
        &self,
        passes: impl Iterator<Item = &'p GpuPass>,
    ) -> Result<Option<Plan>> {
        let mut events: Vec<&String> = Vec::new();
        for event in passes.flat_map(|pass| &pass.kernel_events) {
            if !events.iter().any(|known| known.eq_ignore_ascii_case(event)) {
                events.push(event);
            }
        }
        (!events.is_empty()).then(|| kernels::plan(&events)).transpose()
    }

    /// Gives `pass` the counters of its first run, and gives the further runs that the rest need.
    pub(in crate::run) fn divide(
        &self,
        plan: &Plan,
        pass: &mut GpuPass,
        is_first: bool,
    ) -> Result<Vec<GpuPass>> {
        let is_wanted = |event: &EventInfo| {
            pass.kernel_events.iter().any(|name| name.eq_ignore_ascii_case(&event.name))
        };
        let formulas = plan.events().zip(plan.formulas()).filter(|(event, _)| is_wanted(event));
        let mut wanted: Vec<usize> =
            formulas.flat_map(|(_, formula)| formula.operands()).copied().collect();
        wanted.sort_unstable();
        wanted.dedup();
        let natives: Vec<_> = wanted.iter().map(|at| plan.natives()[*at].clone()).collect();
        let Some(component) = natives.first().map(|native| native.info.component.clone()) else {
            return Ok(Vec::new());
        };
        let tracing = Registry::global().component(&component)?.kernel_tracing();
        let mut runs = tracing.map_or(Ok(Vec::new()), |tracing| tracing.passes(&natives))?;
        let slow = |counters: &[usize]| counters.iter().any(|at| natives[*at].info.slow);
        pass.notes.push("counting each kernel runs them one at a time, so the command takes longer; kernels' own times hold, and the rates of their counts are by those times".to_owned());
        if runs.iter().any(|run| slow(&run.counters)) {
            pass.notes.push(
                "some counters patch each kernel, which makes their pass far slower".to_owned(),
            );
        }
        if runs.iter().any(|run| run.replays_kernels) {
            pass.notes.push("some counters need each kernel to be run several times, which makes their pass far slower".to_owned());
        }
        // Times come from the first run.
        if is_first && runs.first().is_some_and(|run| slow(&run.counters)) {
            runs.insert(0, Default::default());
        }
        let further = GpuPass { selection: pass.selection.clone(), ..GpuPass::default() };
        let mut further = vec![further; runs.len().saturating_sub(1)];
        for (pass, run) in std::iter::once(pass).chain(&mut further).zip(runs) {
            let names = run.counters.iter().map(|at| natives[*at].info.name.clone());
            pass.selection.get_or_insert_default().counters = names.collect();
            pass.counters = run.counters.iter().map(|at| wanted[*at]).collect();
            pass.replays_kernels = run.replays_kernels;
            pass.component.clone_from(&component);
        }
        Ok(further)
    }
}

fn describe(name: &str, target: Target) -> Result<EventInfo> {
    let described = Registry::global().describe(name, &Options { target, ..Options::default() })?;
    Ok(EventInfo { name: name.to_owned(), ..described.info })
}

fn is_falsified(info: &EventInfo) -> bool {
    let described = Registry::global().describe(&info.name, &Options::default());
    let natives = described.map(|it| it.natives).unwrap_or_default();
    components(info)
        .filter_map(|it| it.kernel_tracing())
        .any(|tracing| natives.iter().any(|native| tracing.falsifies(&native.name)))
}

fn is_loadable(component: &dyn Component) -> bool {
    component.kernel_tracing().is_some_and(|tracing| tracing.check().is_ok())
}

/// Fails unless one of the `wanted` components can trace a launched program.
fn tracers(wanted: impl Fn(&dyn Component) -> bool) -> Result<()> {
    let registry = Registry::global();
    let inject: PathBuf = libraries::expected(registry.host())?.join(libraries::INJECT);
    let mut errors = Vec::new();
    for component in registry.components() {
        match component.kernel_tracing().map(|tracing| (tracing.environment(&inject), tracing)) {
            Some((Ok(_), _)) if wanted(component) => return Ok(()),
            Some((Ok(_), tracing)) => {
                errors.extend(tracing.check().err().map(|error| (component.name(), error)))
            }
            Some((Err(error), _)) => errors.push((component.name(), error)),
            None => {}
        }
    }
    let error = crate::registry::merged(errors)
        .unwrap_or_else(|| Error::unavailable("no component traces them"));
    Err(error.context("GPU kernels cannot be traced"))
}
