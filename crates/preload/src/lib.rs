//! `libhwcounters_preload.so`: notices a program's first use of ROCTX, and has the injected library
//! listen from then on. Unlike NVTX, `libroctx64` loads no tool by itself.
//!
//! It goes into every process that the program starts, so it does nothing until then. Each call
//! goes on to the program's own ROCTX library, which reports it to us.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

/// Stands in front of ROCTX's functions. With no library behind, they give the `else` value.
macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty)?) -> $result:ty, else $absent:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type)?) -> $result {
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            // SAFETY: the name ends in a null, and the function of that name has this type.
            unsafe {
                if REAL.load(Acquire).is_null() {
                    REAL.store(find(concat!(stringify!($name), "\0").as_ptr().cast()), Release);
                }
                type Real = Option<unsafe extern "C" fn($($type)?) -> $result>;
                let real = std::mem::transmute::<*mut c_void, Real>(REAL.load(Acquire));
                real.map_or($absent, |real| real($($argument)?))
            }
        }
    )*};
}

pass_on! {
    roctxMarkA(message: *const c_char) -> (), else ();
    roctxRangePushA(message: *const c_char) -> c_int, else -1;
    roctxRangePop() -> c_int, else -1;
    roctxRangeStartA(message: *const c_char) -> u64, else 0;
    roctxRangeStop(id: u64) -> (), else ();
}

/// Starts the listening, and gives the function that the program would have called.
///
/// # Safety
/// `name` must be a C string.
unsafe fn find(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller vouches for the name.
    let (loaded, next) = unsafe { (attach(name), libc::dlsym(libc::RTLD_NEXT, name)) };
    // A library that came with a plugin is not among the next.
    if next.is_null() { loaded } else { next }
}

/// # Safety
/// `name` must be a C string.
unsafe fn attach(name: *const c_char) -> *mut c_void {
    type Attach = Option<unsafe extern "C" fn(*const c_char) -> *mut c_void>;
    // SAFETY: the variable names our own library, which exports this function with this type.
    unsafe {
        let file = libc::getenv(c"HWCOUNTERS_INJECTED".as_ptr());
        let library = if file.is_null() { null_mut() } else { libc::dlopen(file, libc::RTLD_NOW) };
        if library.is_null() {
            return null_mut();
        }
        let attach = libc::dlsym(library, c"hwcounters_attach_roctx".as_ptr());
        std::mem::transmute::<*mut c_void, Attach>(attach).map_or(null_mut(), |attach| attach(name))
    }
}

/// For programs that look ROCTX up at run time, as Python's bindings do, and so never call the
/// functions above. Gives the real `dlopen`.
///
/// # Safety
/// `file` must be null or a C string.
unsafe extern "C" fn before_dlopen(file: *const c_char, flags: c_int) -> *mut c_void {
    static IS_ATTACHING: AtomicBool = AtomicBool::new(false);
    // SAFETY: the caller vouches for the name, which the program is about to load anyway.
    unsafe {
        let path = if file.is_null() { &[] } else { CStr::from_ptr(file).to_bytes() };
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        if name.starts_with(b"libroctx64") && !IS_ATTACHING.swap(true, Relaxed) {
            if !libc::dlopen(file, flags).is_null() {
                attach(c"roctxMarkA".as_ptr());
            }
            IS_ATTACHING.store(false, Relaxed);
        }
        libc::dlsym(libc::RTLD_NEXT, c"dlopen".as_ptr())
    }
}

/// It jumps to the real one, which searches the run path of whatever object it is to return to.
/// A plain call would make that this library.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "push rdi",
        "push rsi",
        "push rax", // Aligns the stack.
        "call {before}",
        "pop rsi",
        "pop rsi",
        "pop rdi",
        "jmp rax",
        before = sym before_dlopen,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "hint 34", // A call target, where branch protection is on.
        "stp x29, x30, [sp, -32]!",
        "stp x0, x1, [sp, 16]",
        "bl {before}",
        "mov x16, x0",
        "ldp x0, x1, [sp, 16]",
        "ldp x29, x30, [sp], 32",
        "br x16",
        before = sym before_dlopen,
    );
}
