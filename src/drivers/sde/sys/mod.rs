//! Memory that every copy of this crate in a process shares, and how the copies find it.

#[cfg(feature = "cli")]
pub(super) mod hooks;

use std::ffi::{CStr, c_int, c_void};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::Directory;

/// The type of our ELF note. Copies with another layout of the directory must use another.
const LAYOUT: u32 = 2;
const OWNER: [u8; 12] = *b"hwcounters\0\0";

/// This copy's pointer to the directory.
static OURS: Link<Directory> = Link(AtomicPtr::new(null_mut()));

// Neither a Rust program nor a Python extension exports symbols to other libraries. But the loader
// shows every object's notes, and this one holds the distance to `OURS`.
std::arch::global_asm!(
    ".pushsection .note.hwcounters, \"a\", %note",
    ".balign 4",
    ".long 11, 4, {layout}",
    ".ascii \"hwcounters\\0\\0\"",
    ".hidden {ours}",
    ".long {ours} - .",
    ".popsection",
    layout = const LAYOUT,
    ours = sym OURS,
);

/// Null, or a pointer to what is never freed.
#[repr(transparent)]
pub(super) struct Link<T: Sync + 'static>(AtomicPtr<T>);

impl<T: Sync> Default for Link<T> {
    fn default() -> Self {
        Self(AtomicPtr::default())
    }
}

fn pointer<T>(to: Option<&'static T>) -> *mut T {
    to.map_or(null_mut(), |it| std::ptr::from_ref(it).cast_mut())
}

impl<T: Sync> Link<T> {
    pub(super) fn get(&self) -> Option<&'static T> {
        // SAFETY: only references that last for ever are stored.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub(super) fn set(&self, to: Option<&'static T>) {
        self.0.store(pointer(to), Release);
    }

    fn replace(&self, from: Option<&'static T>, to: &'static T) -> bool {
        self.0.compare_exchange(pointer(from), pointer(Some(to)), AcqRel, Acquire).is_ok()
    }
}

/// A string that is never freed.
#[repr(C)]
pub(super) struct Text(*const u8, usize);

// SAFETY: nothing writes to the bytes.
unsafe impl Sync for Text {}

impl Text {
    pub(super) fn new(text: &str) -> Self {
        Self(Box::leak(Box::<str>::from(text)).as_ptr(), text.len())
    }

    pub(super) fn get(&self) -> &'static str {
        // SAFETY: these are the parts of a leaked `str`.
        unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(self.0, self.1)) }
    }
}

#[repr(C)]
struct Node<T: Sync + 'static> {
    next: Link<Node<T>>,
    item: T,
}

/// It only grows, at its front.
#[repr(transparent)]
pub(super) struct List<T: Sync + 'static>(Link<Node<T>>);

impl<T: Sync> Default for List<T> {
    fn default() -> Self {
        Self(Link::default())
    }
}

impl<T: Sync> List<T> {
    fn from(first: Option<&'static Node<T>>) -> impl Iterator<Item = &'static T> {
        std::iter::successors(first, |node| node.next.get()).map(|node| &node.item)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        Self::from(self.0.get())
    }

    pub(super) fn find_or_add(
        &self,
        is_it: impl Fn(&T) -> bool,
        new: impl Fn() -> T,
    ) -> &'static T {
        let mut made = None;
        loop {
            let first = self.0.get();
            if let Some(found) = Self::from(first).find(|item| is_it(item)) {
                return found;
            }
            let leaked = || &*Box::leak(Box::new(Node { next: Link::default(), item: new() }));
            let node = *made.get_or_insert_with(leaked);
            node.next.set(first);
            if self.0.replace(first, node) {
                return &node.item;
            }
        }
    }

    /// Whoever walks it now goes on to its old end.
    pub(super) fn clear(&self) {
        self.0.set(None);
    }
}

/// The process's one directory. Only the first call allocates.
#[inline(never)]
pub(super) fn directory() -> &'static Directory {
    if let Some(known) = OURS.get() {
        return known;
    }
    // The C library's memory, which outlives this copy and its allocator if they are unloaded.
    // SAFETY: all zeros is an empty directory.
    let fresh = unsafe { libc::calloc(1, size_of::<Directory>()).cast::<Directory>().as_ref() };
    let mut chosen = fresh.unwrap_or_else(|| Box::leak(Box::default()));
    // First any that is in use. Then each copy is given it in the order of loading, so two threads
    // that do this at once both take the one that reached the first copy.
    for_each_copy(&mut |link| chosen = link.get().unwrap_or(chosen));
    let mut give = |link: &Link<Directory>| {
        link.replace(None, chosen);
        chosen = link.get().unwrap_or(chosen);
    };
    for_each_copy(&mut give);
    give(&OURS);
    chosen
}

fn for_each_copy(mut visit: &mut dyn FnMut(&Link<Directory>)) {
    unsafe extern "C" fn of_object(
        info: *mut libc::dl_phdr_info,
        _: usize,
        to: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and keeps the object and its notes mapped
        // meanwhile. `to` is the closure below, and our note leads to a link.
        unsafe {
            let (info, visit) = (&*info, &mut *to.cast::<&mut dyn FnMut(&Link<Directory>)>());
            let headers = (0..info.dlpi_phnum.into()).map(|at| &*info.dlpi_phdr.add(at));
            for header in headers.filter(|it| it.p_type == libc::PT_NOTE && it.p_memsz > 0) {
                let start = info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
                let notes = std::ptr::with_exposed_provenance(start);
                let notes = std::slice::from_raw_parts(notes, header.p_memsz as usize);
                if let Some(offset) = offset_of_link(notes) {
                    visit(&*std::ptr::with_exposed_provenance(start.wrapping_add_signed(offset)));
                }
            }
        }
        0
    }
    // SAFETY: the closure outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(of_object), (&raw mut visit).cast()) };
}

/// From the start of a segment of notes.
fn offset_of_link(notes: &[u8]) -> Option<isize> {
    const HEAD_BYTES: usize = 24;
    let words = [11, 4, LAYOUT].map(u32::to_ne_bytes);
    let is_ours = |it: &[u8]| it[..12] == *words.as_flattened() && it[12..] == OWNER;
    let at = 4 * notes.windows(HEAD_BYTES).step_by(4).position(is_ours)? + HEAD_BYTES;
    Some(at as isize + i32::from_ne_bytes(*notes[at..].first_chunk()?) as isize)
}

/// The file of PAPI's own `libsde`, if that is where the program's counters go.
pub(crate) fn foreign_library() -> Option<PathBuf> {
    // SAFETY: `dladdr` fills the record in, whose name is a C string if it succeeds.
    let file_of = |symbol: &CStr| unsafe {
        let (address, mut object) =
            (libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()), std::mem::zeroed());
        if address.is_null() {
            libc::dlerror();
            return None;
        }
        (libc::dladdr(address, &mut object) != 0)
            .then(|| crate::host::sys::text_at(object.dli_fname))
    };
    let theirs = file_of(c"sde_ti_read_counter")?;
    (file_of(c"papi_sde_init")? == theirs).then(|| theirs.into())
}
