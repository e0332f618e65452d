//! What this repository's other crates need beyond the API. Any release may change it.

pub use crate::host::identity::watch_forks;

/// Being a tool of rocprofiler-sdk.
pub mod amd {
    pub use crate::amd::sdk::sys::rocprofiler_configure;
    pub use crate::amd::sdk::tool::{Marker, on_registered, subscribe_markers, tool_environment};
}

/// Recording regions, in whichever copy of this crate holds the counters.
pub mod bridge {
    pub use crate::markers::loaded_roctx_function;
    pub use crate::region::bridge::*;
}
