//! The list of all presets, compiled from `catalogue.toml`.

use crate::Kind;

/// A name for the same measurement on every machine, such as `PAPI_TOT_CYC` or `GPU_ENERGY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// Its name, in upper case.
    pub name: &'static str,
    /// Its number; PAPI's own for a `PAPI_*` preset.
    pub code: u32,
    /// What it measures.
    pub description: &'static str,
    /// Its unit, whatever the vendor; empty for a plain count.
    pub unit: &'static str,
    /// How its values combine.
    pub kind: Kind,
    /// Its topics, as `counters-avail` filters them: `cache`, `br`, `fp` and so on.
    pub tags: &'static [&'static str],
}

static CATALOGUE: &[Preset] = include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));

impl Preset {
    /// Every preset in the order of their codes, whether or not this machine can count it.
    pub fn all() -> &'static [Preset] {
        CATALOGUE
    }

    /// The preset with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Preset> {
        let name = name.trim();
        CATALOGUE.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }
}
