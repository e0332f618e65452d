//! Reads and checks `catalogue.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

const TAGS: [&str; 12] =
    ["br", "cache", "cnd", "fp", "idl", "ins", "l1", "l2", "l3", "mem", "msc", "tlb"];
/// PAPI tells presets from native events by a code's top two bits.
const CODES: std::ops::Range<u32> = 0x8000_0000..0xc000_0000;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Counter,
    Gauge,
    Ratio,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub code: u32,
    pub about: String,
    pub tags: Vec<String>,
    #[serde(default)]
    pub unit: String,
    #[serde(default)]
    pub kind: Kind,
}

/// The presets by name, in code order.
pub fn parse(text: &str) -> Result<Vec<(String, Preset)>, String> {
    let presets: BTreeMap<String, Preset> = toml::from_str(text).map_err(|e| e.to_string())?;
    let mut presets: Vec<_> = presets.into_iter().collect();
    presets.sort_by_key(|(_, preset)| preset.code);
    if let Some(pair) = presets.windows(2).find(|pair| pair[0].1.code == pair[1].1.code) {
        return Err(format!("{} and {} have the same code", pair[0].0, pair[1].0));
    }
    for (name, preset) in &presets {
        if !CODES.contains(&preset.code) {
            return Err(format!("the code of {name} is outside {CODES:#x?}"));
        }
        if let Some(tag) = preset.tags.iter().find(|tag| !TAGS.contains(&tag.as_str())) {
            return Err(format!("{name} has the unknown tag {tag:?}"));
        }
    }
    Ok(presets)
}
