//! Finding the ROCTX library that a profiler listens to.

use super::Profiler;
use crate::amd::locations::{already_loaded, load_roctx};
use crate::host::library::Library;
use crate::region::variables::text;
use crate::{Host, Result};

/// rocprofiler-sdk's library, which `rocprofv3` hears.
pub(in crate::region) const OF_THE_SDK: &[&str] = &[
    "librocprofiler-sdk-roctx.so",
    "librocprofiler-sdk-roctx.so.1",
    "librocprofiler-sdk-roctx.so.0",
];
/// roctracer's, which `rocprof` and `rocprofv2` hear.
pub(in crate::region) const OF_ROCTRACER: &[&str] = &["libroctx64.so", "libroctx64.so.4"];

/// The library that the profiler's variables call for, or else one that is loaded already.
pub(super) fn attach(host: &Host) -> Result<Option<Profiler>> {
    let has = |variable, word| text(host, &[variable]).is_some_and(|text| text.contains(word));
    let library = if has("ROCPROF_MARKER_API_TRACE", "1") {
        Some(load_roctx(host, OF_THE_SDK)?)
    } else if has("ROCTRACER_DOMAIN", "roctx") || has("ROCPROFILER_ROCTX_TRACE", "1") {
        Some(load_roctx(host, OF_ROCTRACER)?)
    } else {
        already_loaded(OF_THE_SDK).or_else(|| already_loaded(OF_ROCTRACER))
    };
    library.as_ref().map(bind).transpose()
}

fn bind(library: &Library) -> Result<Profiler> {
    // SAFETY: these are the types in both libraries' roctx.h.
    unsafe {
        Ok(Profiler {
            push: Some(library.symbol("roctxRangePushA")?),
            pop: Some(library.symbol("roctxRangePop")?),
            start: Some(library.symbol("roctxRangeStartA")?),
            stop: Some(library.symbol("roctxRangeStop")?),
            mark: Some(library.symbol("roctxMarkA")?),
        })
    }
}
