//! Presets: names that mean the same thing on every machine.

mod catalogue;
pub(crate) mod formula;

pub use catalogue::Preset;
