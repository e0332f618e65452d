//! Presets: names that mean the same thing on every machine.

mod catalogue;
pub(crate) mod formula;
pub(crate) mod tables;

pub use catalogue::Preset;
