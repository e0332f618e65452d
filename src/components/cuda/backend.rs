//! CUPTI and what is built from it, each loaded when first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use once_cell::race::OnceBox;

use super::catalogue::Catalogue;
use super::sessions::Sessions;
use crate::drivers::nvidia::cupti::{Cupti, Mode};
use crate::drivers::nvidia::products::chip_named;
use crate::drivers::nvidia::{Nvidia, locate, with_init_lock};
use crate::host::threads::lock;
use crate::{Error, Result};

pub(super) struct Backend {
    pub(super) nvidia: Arc<Nvidia>,
    cupti: OnceBox<Arc<Cupti>>,
    sessions: OnceBox<&'static Sessions>,
    catalogues: Mutex<HashMap<(String, Mode), Arc<Catalogue>>>,
}

impl Backend {
    pub(super) fn new(nvidia: Arc<Nvidia>) -> Self {
        Self {
            nvidia,
            cupti: OnceBox::new(),
            sessions: OnceBox::new(),
            catalogues: Mutex::default(),
        }
    }

    /// CUPTI alone, which is enough to describe a chip.
    pub(super) fn cupti(&self) -> Result<&Arc<Cupti>> {
        let start = || {
            let driver_version = self.nvidia.driver().ok().map(|driver| driver.version());
            let library = locate::cupti(&self.nvidia.host, driver_version)?;
            Ok(Box::new(Arc::new(Cupti::new(library, driver_version.is_some())?)))
        };
        self.cupti.get().map_or_else(|| with_init_lock(|| self.cupti.get_or_try_init(start)), Ok)
    }

    pub(super) fn cupti_for_tracing(&self, counts: bool) -> Result<Cupti> {
        let driver_version = self.nvidia.driver()?.version();
        let cupti =
            Cupti::for_tracing(locate::cupti(&self.nvidia.host, Some(driver_version))?, true)?;
        if counts {
            locate::check_perfworks(&self.nvidia.host, cupti.path())?;
        }
        Ok(cupti)
    }

    pub(super) fn loaded_cupti(&self) -> Option<&Cupti> {
        self.cupti.get().map(|cupti| &**cupti)
    }

    /// Starts CUDA and the profiler.
    pub(super) fn sessions(&self) -> Result<&'static Sessions> {
        let driver = self.nvidia.driver()?;
        // Asked every time: in a forked child the answer changes.
        driver.initialize()?;
        let sessions = self.sessions.get_or_try_init(|| {
            let (devices, cupti) = (driver.gpus()?.len(), self.cupti()?);
            cupti.note_sharing(driver, devices);
            with_init_lock(|| cupti.initialize()).map_err(|error| match error.remedy() {
                None if cupti.release() != driver.release() => error.with_remedy(format!(
                    "{} is of CUDA {} and the driver of {}; name a matching libcupti in PAPI_CUDA_CUPTI",
                    cupti.path().display(),
                    cupti.release(),
                    driver.release(),
                )),
                _ => error,
            })?;
            Ok::<_, Error>(Box::new(Sessions::of(&self.nvidia.host, cupti, driver, devices)))
        });
        sessions.copied()
    }

    /// The chip that `model` names, or else that of GPU `device`. `None` for another maker's model.
    pub(super) fn chip(&self, model: Option<&str>, device: usize) -> Result<Option<String>> {
        if let Some(model) = model {
            return Ok(chip_named(model));
        }
        self.sessions()?;
        self.nvidia.gpu(device)?;
        let cupti = self.cupti()?;
        cupti.check_support(device)?;
        cupti.chip_of(device).map(Some)
    }

    pub(super) fn catalogue(&self, chip: &str, mode: Mode) -> Result<Arc<Catalogue>> {
        let (mut catalogues, key) = (lock(&self.catalogues), (chip.to_owned(), mode));
        if let Some(catalogue) = catalogues.get(&key) {
            return Ok(Arc::clone(catalogue));
        }
        locate::check_perfworks(&self.nvidia.host, self.cupti()?.path())?;
        let catalogue = Arc::new(Catalogue::new(self.cupti()?, chip, mode)?);
        catalogues.insert(key, Arc::clone(&catalogue));
        Ok(catalogue)
    }

    /// Whether the counters of GPU `device` can be taken just now.
    pub(super) fn try_counters(&self, device: usize) -> Result<()> {
        let are_ours =
            self.sessions()?.session(device).is_some_and(|session| session.holds_counters());
        if are_ours { Ok(()) } else { self.cupti()?.try_counters(device) }
    }

    /// Whether the driver says that it lets every user count.
    pub(super) fn is_open_to_all(&self) -> bool {
        let settings = self.nvidia.host.read("/proc/driver/nvidia/params").unwrap_or_default();
        settings.lines().any(|line| line == "RmProfilingAdminOnly: 0")
    }
}
