//! The loaded library: its version, its GPUs, and how each of its functions is called.

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};

use once_cell::race::OnceBox;

use super::abi::{self, Call, Function};
use crate::drivers::nvidia::cupti_release::{check_usable, too_old};
use crate::drivers::nvidia::driver::Driver;
use crate::drivers::nvidia::sharing::Sharing;
use crate::host::identity::Process;
use crate::host::library::Library;
use crate::host::sys::text_at;
use crate::{Error, ErrorKind, Result};

/// CUPTI's API version in CUDA 12.6, which brought PM sampling.
const OLDEST_VERSION: u32 = 24;

/// From the header of CUDA 13. That of 12.6 lacks it.
const CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED: u32 = 43;

/// Calls the function whose parameters are `abi::$name`, and gives them back with its outputs.
///
/// It is unsafe: pointers must fit the sizes beside them, and objects must be alive.
macro_rules! call {
    ($cupti:expr, $name:ident { $($field:ident: $value:expr),* $(,)? }) => {
        $cupti.call(abi::$name { $($field: $value,)* ..Default::default() })
    };
}
pub(super) use call;

/// One loaded copy of CUPTI in one process. Its subscriber and its hold on each GPU belong to
/// this, however many [`Cupti`]s there are for it.
#[derive(Clone, PartialEq)]
pub(crate) struct Instance(PathBuf, Process);

/// CUPTI's functions.
pub(crate) struct Cupti {
    pub(super) library: Library,
    version: u32,
    functions: Vec<unsafe extern "C" fn(*mut c_void) -> u32>,
    /// What limits profiling on the GPUs that are shared, once CUDA has said which are.
    limits: OnceBox<Vec<String>>,
}

impl Cupti {
    pub(crate) fn new(library: Library, has_driver: bool) -> Result<Self> {
        let cupti = Self::for_tracing(library, has_driver)?;
        // Metrics cannot be listed before this call, but can be after it has failed for want of a GPU.
        let _ = cupti.initialize();
        Ok(cupti)
    }

    /// It does not start the profiler, and so can be made while CUDA is starting.
    pub(crate) fn for_tracing(library: Library, has_driver: bool) -> Result<Self> {
        check_usable(&library, has_driver)?;
        let mut version = 0;
        // SAFETY: this is the signature in cupti_version.h.
        let code = unsafe { library.symbol::<extern "C" fn(&mut u32) -> u32>("cuptiGetVersion") }?(
            &mut version,
        );
        debug!("cuptiGetVersion: code {code}, version {version}");
        if code == 0 && version < OLDEST_VERSION {
            return Err(too_old(&library, &format!("API version {version}")));
        }
        // SAFETY: each of these takes one pointer to its parameters and gives a result code.
        let functions = abi::SYMBOLS
            .iter()
            .map(|name| unsafe { library.symbol(name) })
            .collect::<Result<_>>()?;
        Ok(Self { library, version, functions, limits: OnceBox::new() })
    }

    pub(crate) fn path(&self) -> &Path {
        self.library.path()
    }

    /// Has later failures name MIG, vGPU or MPS where one is in use, as CUPTI's codes seldom do.
    pub(crate) fn note_sharing(&self, driver: &Driver, devices: usize) {
        let limits = || Sharing::limits((0..devices).map(|device| driver.sharing(device)));
        self.limits.get_or_init(|| Box::new(limits()));
    }

    /// Adds what [`Self::note_sharing`] found.
    fn with_limits(&self, error: Error) -> Error {
        let limits = self.limits.get().into_iter().flatten().map(String::as_str);
        let remedy = error.remedy().into_iter().chain(limits).collect::<Vec<_>>().join("; ");
        if remedy.is_empty() { error } else { error.with_remedy(remedy) }
    }

    pub(crate) fn instance(&self) -> Instance {
        // The loader keeps the path by which a library was first loaded, whatever finds it later.
        Instance(self.path().to_owned(), Process::current())
    }

    /// The CUDA release that it belongs to.
    pub(crate) fn release(&self) -> String {
        match self.version {
            24 => "12.6".into(),
            26 => "12.8".into(),
            27 | 28 => "12.9".into(),
            version @ 130_000.. => format!("{}.{}", version / 10_000, version / 100 % 100),
            version => format!("unknown (API version {version})"),
        }
    }

    /// Whether PM sampling knows the DRAM traffic metrics, which came with CUDA 12.9.
    pub(crate) fn samples_dram_bytes(&self) -> bool {
        self.version >= 27
    }

    pub(crate) fn initialize(&self) -> Result<()> {
        // SAFETY: it takes nothing.
        unsafe { call!(self, Initialize {}) }.map(drop)
    }

    pub(crate) fn chips(&self) -> Result<Vec<String>> {
        // SAFETY: CUPTI gives a static array of so many names.
        unsafe { call!(self, Chips {}).map(|chips| texts_at(chips.ppChipNames, chips.numChips)) }
    }

    pub(crate) fn chip_of(&self, device: usize) -> Result<String> {
        // SAFETY: CUPTI gives a static name.
        unsafe { call!(self, ChipName { deviceIndex: device }).map(|chip| text_at(chip.pChipName)) }
    }

    /// Refuses a GPU that cannot be profiled as it is set up.
    pub(crate) fn check_support(&self, device: usize) -> Result<()> {
        let api = abi::CUPTI_PROFILER_RANGE_PROFILING;
        // SAFETY: it takes only numbers.
        let support =
            unsafe { call!(self, DeviceSupported { cuDevice: device as i32, api: api }) }?;
        let architecture = match self.version {
            130_000.. => {
                "its architecture is too old or too new for this CUPTI; Volta needs that of CUDA 12"
            }
            _ => "its architecture is too old or too new for this CUPTI",
        };
        let obstacles = [
            (support.architecture, architecture),
            (support.sli, "SLI is on"),
            (support.vGpu, "it is a virtual GPU (vGPU) whose host does not allow profiling"),
            (support.confidentialCompute, "confidential computing is on"),
            (support.cmp, "it is a mining processor"),
            (support.wsl, "this WSL does not allow profiling"),
        ];
        let refused = [
            abi::CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED,
            abi::CUPTI_PROFILER_CONFIGURATION_DISABLED,
        ];
        match obstacles.iter().find(|(level, _)| refused.contains(level)) {
            Some((_, why)) => Err(self.with_limits(Error::unavailable(format!(
                "GPU {device} cannot be profiled: {why}"
            )))),
            None => Ok(()),
        }
    }

    /// Takes the counters for a moment (0.14 s), to see whether they are forbidden or in use.
    pub(crate) fn try_counters(&self, device: usize) -> Result<()> {
        // SAFETY: the first call only gives a size, and the second gets a buffer of that size.
        let tried = unsafe {
            call!(self, Availability { deviceIndex: device }).and_then(|size| {
                let mut image = vec![0; size.counterAvailabilityImageSize];
                call!(
                    self,
                    Availability {
                        deviceIndex: device,
                        counterAvailabilityImageSize: image.len(),
                        pCounterAvailabilityImage: image.as_mut_ptr(),
                    }
                )
            })
        };
        match tried {
            Err(error) if matches!(error.kind(), ErrorKind::Permission | ErrorKind::Busy) => {
                Err(error)
            }
            // It also fails on chips that have no PM sampling, where ranges work.
            _ => Ok(()),
        }
    }

    /// # Safety
    /// Pointers in `parameters` must fit the sizes beside them, and objects must be alive.
    pub(super) unsafe fn call<P: Call>(&self, mut parameters: P) -> Result<P> {
        // SAFETY: the caller vouches for them.
        let code = unsafe { self.call_for_code(&mut parameters) };
        let name = abi::SYMBOLS[P::FUNCTION as usize];
        self.check(name, code)?;
        if let Function::Initialize
        | Function::HostOpen
        | Function::RangeEnable
        | Function::SamplerEnable = P::FUNCTION
        {
            debug!("{name}: done");
        }
        Ok(parameters)
    }

    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn call_for_code<P: Call>(&self, parameters: &mut P) -> u32 {
        let parameters: *mut P = parameters;
        // SAFETY: every `Call` begins with its size, and belongs to this function.
        unsafe {
            parameters.cast::<usize>().write(P::SIZE);
            self.functions[P::FUNCTION as usize](parameters.cast())
        }
    }

    pub(super) fn check(&self, function: &str, code: u32) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        debug!("{function}: error {code}");
        let error = match code {
            abi::CUPTI_ERROR_INSUFFICIENT_PRIVILEGES => {
                Error::new(ErrorKind::Permission, "NVIDIA's driver keeps GPU counters for administrators").with_remedy(
                    "run with CAP_SYS_ADMIN, or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in \
                     /etc/modprobe.d/nvidia-profiling.conf and reboot; nvml events need neither",
                )
            }
            abi::CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES => {
                Error::new(ErrorKind::Permission, "this virtual GPU (vGPU) may not read counters")
                    .with_remedy("enable profiling for it on the hypervisor")
            }
            abi::CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED => {
                Error::unavailable(format!("{function} does not work on a virtual GPU (vGPU)"))
            }
            CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED => {
                Error::unavailable(format!("{function} does not work on a MIG slice"))
            }
            abi::CUPTI_ERROR_HARDWARE_BUSY => {
                Error::new(ErrorKind::Busy, "another profiler holds the GPU's counters").with_remedy(
                    "only one process can count on a GPU: wait for Nsight or the other rank, or pause DCGM with \
                     `dcgmi profile --pause`",
                )
            }
            abi::CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => Error::new(
                ErrorKind::Busy,
                "another profiler in this process, such as Nsight Systems or torch.profiler, has CUPTI, so hwcounters gives way",
            )
            .with_remedy("run without it; nvml events work beside it"),
            _ => {
                let kind = match code {
                    abi::CUPTI_ERROR_NOT_SUPPORTED => ErrorKind::Unavailable,
                    _ => ErrorKind::System,
                };
                Error::new(kind, format!("{function} failed: {} (error {code})", self.describe(code)))
            }
        };
        Err(self.with_limits(error))
    }

    fn describe(&self, code: u32) -> String {
        let mut text = std::ptr::null();
        // SAFETY: this is the signature in cupti_result.h, and it stores a static string or nothing.
        unsafe {
            let function = self
                .library
                .symbol::<extern "C" fn(u32, &mut *const c_char) -> u32>("cuptiGetResultString");
            function.map(|function| function(code, &mut text)).ok();
            text_at(text)
        }
    }
}

/// # Safety
/// `names` must point at `count` C strings.
pub(super) unsafe fn texts_at(names: *const *const c_char, count: usize) -> Vec<String> {
    // SAFETY: the caller vouches for each.
    (0..count).map(|at| unsafe { text_at(*names.add(at)) }).collect()
}
