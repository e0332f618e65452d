//! The two marker formats' C interfaces.

pub(super) mod nvtx;
pub(super) mod roctx;
