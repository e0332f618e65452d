//! Where the loader put the program and its libraries.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LoadedObject {
    /// Empty for the program itself.
    pub(crate) path: String,
    pub(crate) text: Range<usize>,
    pub(crate) data: Range<usize>,
    pub(crate) bss: Range<usize>,
}

/// The program first, then its libraries in the order of loading.
pub(crate) fn loaded_objects() -> Vec<LoadedObject> {
    unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, with a name and that many program headers,
        // and `all` is the vector below.
        let (base, name, headers, all) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            let all = &mut *all.cast::<Vec<LoadedObject>>();
            (info.dlpi_addr, CStr::from_ptr(info.dlpi_name), headers, all)
        };
        let mut object = LoadedObject { path: name.to_string_lossy().into(), ..Default::default() };
        for segment in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = base.wrapping_add(segment.p_vaddr) as usize;
            let end_of_file = start + segment.p_filesz as usize;
            let widened = |so_far: &Range<usize>| match so_far.start {
                0 => start..end_of_file,
                first => first..end_of_file,
            };
            if segment.p_flags & libc::PF_X != 0 {
                object.text = widened(&object.text);
            } else if segment.p_flags & libc::PF_W != 0 {
                object.data = widened(&object.data);
                object.bss = end_of_file..start + segment.p_memsz as usize;
            }
        }
        all.push(object);
        0
    }
    let mut all: Vec<LoadedObject> = Vec::new();
    // SAFETY: the vector outlives the call, and only the callback touches it meanwhile.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut all).cast()) };
    all
}
