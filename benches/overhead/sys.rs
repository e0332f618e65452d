//! The two things we are compared with: PAPI's C interface and the bare system call.

use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};

use libloading::Library;
use perf_event_open_sys::bindings as abi;

const PAPI_VERSION_7_2: c_int = 0x0702_0000;

pub struct Papi(Library);

/// PAPI keeps the set after this is dropped.
pub struct PapiSet {
    handle: c_int,
    values: [i64; 4],
    start: extern "C" fn(c_int) -> c_int,
    read: extern "C" fn(c_int, &mut [i64; 4]) -> c_int,
    stop: extern "C" fn(c_int, &mut [i64; 4]) -> c_int,
}

impl Papi {
    pub fn load(path: &str) -> Self {
        // SAFETY: the caller names a PAPI library.
        Self(unsafe { Library::new(path) }.unwrap())
    }

    fn function<T: Copy>(&self, name: &str) -> T {
        // SAFETY: each use in this file gives the function's type as papi.h declares it.
        *unsafe { self.0.get(name.as_bytes()) }.unwrap()
    }

    pub fn initialize(&self) {
        let initialize: extern "C" fn(c_int) -> c_int = self.function("PAPI_library_init");
        assert_eq!(initialize(PAPI_VERSION_7_2), PAPI_VERSION_7_2);
    }

    /// At most four events.
    pub fn set(&self, names: &[&str]) -> PapiSet {
        let create: extern "C" fn(&mut c_int) -> c_int = self.function("PAPI_create_eventset");
        let add: extern "C" fn(c_int, *const c_char) -> c_int =
            self.function("PAPI_add_named_event");
        let mut handle = -1;
        assert_eq!(create(&mut handle), 0);
        for name in &names[..names.len().min(4)] {
            assert_eq!(add(handle, CString::new(*name).unwrap().as_ptr()), 0, "{name}");
        }
        let (start, read) = (self.function("PAPI_start"), self.function("PAPI_read"));
        PapiSet { handle, values: [0; 4], start, read, stop: self.function("PAPI_stop") }
    }
}

impl PapiSet {
    pub fn start(&mut self) -> &mut Self {
        assert_eq!((self.start)(self.handle), 0);
        self
    }

    pub fn read(&mut self) {
        assert_eq!((self.read)(self.handle, &mut self.values), 0);
    }

    pub fn stop(&mut self) {
        assert_eq!((self.stop)(self.handle, &mut self.values), 0);
    }
}

/// A running group of software events on this thread, in the kernel's cheapest group format.
pub struct BareGroup(Vec<File>);

impl BareGroup {
    pub fn open(configs: &[u64]) -> Self {
        let mut events: Vec<File> = Vec::new();
        for config in configs {
            let mut attr = abi::perf_event_attr::default();
            attr.size = size_of_val(&attr) as u32;
            (attr.type_, attr.config) = (abi::PERF_TYPE_SOFTWARE, *config);
            attr.read_format = abi::PERF_FORMAT_GROUP.into();
            attr.set_exclude_kernel(1);
            let leader = events.first().map_or(-1, File::as_raw_fd);
            // SAFETY: the attributes are whole, and a descriptor that is given is ours alone.
            unsafe {
                let fd = perf_event_open_sys::perf_event_open(&mut attr, 0, -1, leader, 0);
                assert!(fd >= 0);
                events.push(File::from_raw_fd(fd));
            }
        }
        // A member that joins a running group starts to count at the next context switch.
        std::thread::sleep(std::time::Duration::from_millis(1));
        Self(events)
    }

    pub fn read(&mut self) {
        assert!(self.0[0].read(&mut [0; 40]).unwrap() > 0);
    }
}
