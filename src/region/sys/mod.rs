//! The clock, and the places where the C library calls us: exits and signals.

pub(super) mod clock;
pub(super) mod hooks;
pub(super) mod signals;
