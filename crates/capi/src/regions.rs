//! Regions: the calls of `hwcounters.h`, and PAPI's high-level interface on top of them.

use std::ffi::{CStr, c_int};

use hwcounters::internal::bridge;
use hwcounters::region;

use crate::failure::{Code, Outcome};
use crate::fortran::{Characters, string, subroutines};
use crate::pointer::Text;
use crate::{guard, library};

/// Runs `call` with a name. Most are ASCII, which needs no decoding.
#[inline(always)]
fn named<T>(name: Text<'_>, call: impl FnOnce(&str) -> T) -> Outcome<T> {
    let name: &CStr = name.c_str()?;
    // SAFETY: ASCII is UTF-8.
    let ascii =
        name.to_bytes().is_ascii().then(|| unsafe { str::from_utf8_unchecked(name.to_bytes()) });
    Ok(call(&ascii.map_or_else(|| name.to_string_lossy(), Into::into)))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_push(name: Text<'_>) -> c_int {
    guard::call(|| named(name, region::push))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_pop() -> c_int {
    guard::call(|| Ok(region::pop()?))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_end(name: Text<'_>) -> c_int {
    guard::call(|| Ok(named(name, region::end)??))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_depth() -> c_int {
    guard::number(|| Ok(region::depth().try_into().unwrap_or(c_int::MAX)))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_start(name: Text<'_>) -> u64 {
    guard::or(0, || Ok(named(name, region::start)?.into()))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_stop(range: u64) -> c_int {
    guard::call(|| Ok(region::stop(range.into())?))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_mark(name: Text<'_>) -> c_int {
    guard::call(|| named(name, region::mark))
}

#[unsafe(no_mangle)]
extern "C" fn hwcounters_region_flush() -> c_int {
    guard::call(|| Ok(region::flush()?))
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_hl_region_begin(name: Text<'_>) -> c_int {
    guard::call(|| {
        library::initialize();
        named(name, region::push)
    })
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_hl_read(name: Text<'_>) -> c_int {
    let lap = |name: &str| match bridge::record(bridge::Call::Lap, 0, name) {
        bridge::FAILED => {
            Err(Code::Invalid.because(format_args!("this thread has no region {name:?} open")))
        }
        _ => Ok(()),
    };
    guard::call(|| named(name, lap)?)
}

#[unsafe(no_mangle)]
extern "C" fn PAPI_hl_region_end(name: Text<'_>) -> c_int {
    hwcounters_region_end(name)
}

/// Programs call it to have the thread's counters back for sets of their own.
#[unsafe(no_mangle)]
extern "C" fn PAPI_hl_stop() -> c_int {
    guard::call(|| {
        if !bridge::is_in_use() || bridge::record(bridge::Call::Release, 0, "") == bridge::FAILED {
            return Err(Code::NoSet.because("this thread is counting for no regions"));
        }
        Ok(())
    })
}

fn from_fortran(
    call: extern "C" fn(Text<'_>) -> c_int,
    name: Characters<'_>,
    length: c_int,
    check: Option<&mut c_int>,
) {
    let outcome = call(string(name, length).as_c_str().into());
    check.into_iter().for_each(|check| *check = outcome);
}

subroutines! {
    papif_hl_region_begin PAPIF_HL_REGION_BEGIN (name: Characters<'_>, check: Option<&mut c_int>, length: c_int) {
        from_fortran(PAPI_hl_region_begin, name, length, check);
    }
    papif_hl_read PAPIF_HL_READ (name: Characters<'_>, check: Option<&mut c_int>, length: c_int) {
        from_fortran(PAPI_hl_read, name, length, check);
    }
    papif_hl_region_end PAPIF_HL_REGION_END (name: Characters<'_>, check: Option<&mut c_int>, length: c_int) {
        from_fortran(PAPI_hl_region_end, name, length, check);
    }
    papif_hl_stop PAPIF_HL_STOP (check: Option<&mut c_int>) {
        let outcome = PAPI_hl_stop();
        check.into_iter().for_each(|check| *check = outcome);
    }
}
