//! Measuring inside a program that `counters-stat` launches, and collecting what it wrote.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::gpu::GpuPass;
use super::libraries::{self, INJECT, PRELOAD};
use super::real_papi::RealPapi;
use super::spool::Spool;
use crate::component::kernels::REQUEST_VARIABLE;
use crate::kernels::injected::Request;
use crate::kernels::record::Batch;
use crate::region::variables;
use crate::results::find::{self, Found};
use crate::results::{Document, file, live};
use crate::trace::Trace;
use crate::{Error, Host, Registry, Result};

/// Hidden, so that the search for result files passes it over.
const PATH_LOGS: &str = ".paths";

/// What is to be measured inside the program. Its own regions always are.
#[derive(Clone, Copy, Debug)]
pub(super) struct InProgram<'a> {
    /// What regions count; none gives times alone.
    pub(super) events: &'a [String],
    pub(super) multiplex: bool,
    pub(super) scope: Option<&'a str>,
    /// NVTX and ROCTX ranges become regions.
    pub(super) markers: bool,
    /// Some of `events` count only from inside a process. They are counted for the whole run, into
    /// each file's `totals`.
    pub(super) whole_run: bool,
    /// Some of those need ROCm to load the injected library.
    pub(super) as_rocprofiler_tool: bool,
    /// If some are published by the program, the names that it is to wait for before it counts.
    pub(super) awaited: Option<&'a [String]>,
    /// Regions are kept for [`Instrumentation::drain`].
    pub(super) trace: bool,
    /// Each thread logs its changes of region, for finding the regions of samples.
    pub(super) logs_paths: bool,
    pub(super) gpu: &'a GpuPass,
}

/// One run of a program. It has a temporary folder, which goes when this is dropped.
#[derive(Debug)]
pub(super) struct Instrumentation {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, OsString)>,
    spool: Option<Spool>,
    kernels: Option<Spool>,
    real_papi: RealPapi,
}

impl Instrumentation {
    /// Fails if a library that is needed cannot be found.
    pub(super) fn prepare(host: &Host, inside: InProgram<'_>) -> Result<Self> {
        let temporary =
            super::sys::callers_variable("TMPDIR").map_or_else(std::env::temp_dir, Into::into);
        let temporary = std::path::absolute(temporary).unwrap_or_default();
        let failed = |cause: std::io::Error| {
            Error::system(format!("cannot make a folder in {}", temporary.display()), &cause)
                .or_remedy("set TMPDIR to a folder that can be written")
        };
        let made = tempfile::Builder::new()
            .prefix("hwcounters-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&temporary);
        let (made, real_papi) = (made.map_err(failed)?, RealPapi::watch(host));
        let folder = made.path().to_owned();
        let mut prepared =
            Self { folder: made, variables: Vec::new(), spool: None, kernels: None, real_papi };

        let events = if inside.events.is_empty() { "none".into() } else { inside.events.join(",") };
        prepared.set(variables::EVENTS[0], events);
        prepared.set(variables::MULTIPLEX[0], u8::from(inside.multiplex).to_string());
        prepared.set(variables::OUTPUT[0], file::as_pattern(&folder));
        inside.scope.inspect(|scope| prepared.set(variables::SCOPE, scope));
        prepared.set(crate::drivers::perf::handover::VARIABLE, &folder);
        if let Some(path) = crate::region::own_io::collect_in(&folder) {
            prepared.set(variables::OWN_IO, path);
        }
        if inside.logs_paths {
            std::fs::create_dir(folder.join(PATH_LOGS)).map_err(failed)?;
            prepared.set(variables::PATH_LOGS, folder.join(PATH_LOGS));
        }
        if inside.trace {
            let path = folder.join("trace");
            prepared.spool = Some(Spool::create(&path).map_err(failed)?);
            prepared.set(variables::SPOOL, path);
        }
        if inside.whole_run {
            prepared.set(variables::WHOLE_RUN, "1");
        }
        if let Some(names) = inside.awaited {
            prepared.set(variables::AWAITED, names.join("\n"));
            // A process may have several copies of the library, which then record as one.
            if let Ok(libraries) = libraries::find(host, prepared.folder.path()) {
                prepared.set(variables::INJECTED, libraries.join(INJECT));
            }
        }
        // The launcher does any sampling that it can.
        prepared.set(variables::GPU_WAIT, if inside.gpu.is_sampled_inside { "0" } else { "1" });
        if inside.gpu.tries_all_gpus() {
            prepared.set(variables::ALL_GPUS, "1");
        }
        if let Some(selection) = inside.gpu.selection.clone() {
            let path = folder.join("kernels");
            prepared.kernels = Some(Spool::create(&path).map_err(failed)?);
            let request =
                Request { spool: path.into(), component: inside.gpu.component.clone(), selection };
            prepared.set(REQUEST_VARIABLE, serde_json::to_string(&request).unwrap_or_default());
        }
        if inside.markers || inside.as_rocprofiler_tool || prepared.kernels.is_some() {
            prepared.inject(host, inside)?;
        }
        Ok(prepared)
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    fn inject(&mut self, host: &Host, inside: InProgram<'_>) -> Result<()> {
        let libraries = libraries::find(host, self.folder.path())?;
        let inject = libraries.join(INJECT);
        self.set(variables::INJECTED, &inject);
        match crate::drivers::amd::sdk::tool::tool_environment(host, &inject) {
            Ok(as_a_tool) => self.variables.extend(as_a_tool),
            Err(no_sdk) if inside.as_rocprofiler_tool => return Err(no_sdk),
            Err(_) => {}
        }
        let tracers = Registry::global().components().filter_map(|it| it.kernel_tracing());
        for tracing in tracers.filter(|_| inside.gpu.selection.is_some()) {
            self.variables.extend(tracing.environment(&inject).unwrap_or_default());
        }
        if inside.markers {
            self.set(variables::MARKERS, "1");
            self.set(crate::markers::NVTX_INJECTION, &inject);
            let preload = self.preloadable(libraries.join(PRELOAD))?;
            self.append(host, "LD_PRELOAD", preload);
            // Or a program built with AddressSanitizer refuses to start beside a preloaded library.
            self.append(host, "ASAN_OPTIONS", "verify_asan_link_order=0");
        }
        Ok(())
    }

    /// The loader splits `LD_PRELOAD` at spaces and colons. A link is the second choice, since a
    /// process that outlives the command would find it gone.
    fn preloadable(&self, library: PathBuf) -> Result<PathBuf> {
        let is_whole = |path: &Path| !path.to_string_lossy().contains([' ', ':']);
        let link = self.folder.path().join(PRELOAD);
        if is_whole(&library) {
            return Ok(library);
        }
        if !is_whole(&link) {
            let problem = format!("the loader cannot preload {}", library.display());
            return Err(Error::unavailable(problem)
                .with_remedy("set TMPDIR to a folder with no space or colon in its path"));
        }
        std::os::unix::fs::symlink(library, &link)
            .map_err(|cause| Error::system(format!("cannot make {}", link.display()), &cause))?;
        Ok(link)
    }

    fn append(&mut self, host: &Host, name: &'static str, item: impl Into<OsString>) {
        let mut list =
            host.var_os(name).or_else(|| super::sys::callers_variable(name)).unwrap_or_default();
        if !list.is_empty() {
            list.push(":");
        }
        list.push(item.into());
        self.set(name, list);
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn path_logs(&self) -> Option<PathBuf> {
        Some(self.folder().join(PATH_LOGS)).filter(|folder| folder.is_dir())
    }

    /// What the program's environment needs.
    pub(super) fn variables(&self) -> &[(&'static str, OsString)] {
        &self.variables
    }

    /// Moves the regions that the program has traced so far into `trace`, and flushes it. Call it
    /// now and then while the program runs, and once after it has ended.
    pub(super) fn drain(&mut self, trace: &mut Trace) -> Result<()> {
        if let Some(spool) = &mut self.spool {
            let add = |event: &[u8]| {
                if serde_json::from_slice::<serde::de::IgnoredAny>(event).is_ok() {
                    trace.add_json(event);
                }
            };
            spool.drain(add).map_err(|cause| Error::system("cannot read the trace", &cause))?;
        }
        trace.flush()
    }

    /// The same for the records of kernels.
    pub(super) fn drain_kernels(&mut self, mut take: impl FnMut(Batch)) -> Result<()> {
        let Some(spool) = &mut self.kernels else { return Ok(()) };
        let drained =
            spool.drain(|line| serde_json::from_slice(line).into_iter().for_each(&mut take));
        drained.map_err(|cause| Error::system("cannot read the kernels' records", &cause))
    }

    /// What each process of the program wrote; nothing if none had regions.
    pub(super) fn results(&self, mut take: impl FnMut(Result<Document>)) {
        find::read(&[self.folder.path().to_owned()], |_, found| match found {
            Found::Results(results) => take(Ok(results)),
            Found::Damaged(why) => take(Err(Error::invalid(why))),
            Found::Report(_) | Found::Trace | Found::Copy => {}
        });
    }

    /// Why the program may have been unable to write its results. It has no other way to say so.
    pub(super) fn check_room(&self) -> Result<()> {
        const PROBE: [u8; 1 << 14] = [b' '; 1 << 14];
        let folder = self.folder.path();
        let probe = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&PROBE));
        probe.map_err(|cause| {
            let temporary = folder.parent().unwrap_or(folder).display();
            Error::system(format!("regions may be missing: cannot write in {temporary}"), &cause)
                .or_remedy("set TMPDIR to a folder that has room")
        })
    }

    /// Why there are no regions, as far as can be told.
    pub(super) fn explain_no_regions(&self, program: &OsStr) -> String {
        self.real_papi.explain(program).unwrap_or_else(|| {
            let takes_markers = self.variables.iter().any(|(name, _)| *name == variables::MARKERS);
            let or_taken = ", or a profiler such as Nsight Systems took its NVTX ranges";
            format!(
                "the command left no regions: it has none, or ended before the first was finished{}",
                if takes_markers { or_taken } else { "" }
            )
        })
    }
}

impl Drop for Instrumentation {
    fn drop(&mut self) {
        live::read::remove_linked(self.folder.path());
    }
}
