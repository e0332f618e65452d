//! Checks the preset data and compiles it into Rust, so nothing is parsed at run time.

use std::fmt::Write;
use std::{env, fs, path::PathBuf};

fn main() {
    println!("cargo::rerun-if-changed=src/presets/catalogue.toml");
    let text = fs::read_to_string("src/presets/catalogue.toml").expect("the catalogue");
    let catalogue: toml::Table = text.parse().expect("the catalogue is TOML");
    let mut presets: Vec<_> = catalogue.iter().collect();
    presets.sort_by_key(|(_, preset)| preset["code"].as_integer());
    let mut rust = String::from("&[\n");
    for (name, preset) in presets {
        let text = |key| preset.get(key).and_then(toml::Value::as_str).unwrap_or_default();
        let kind = if text("kind") == "gauge" { "Gauge" } else { "Counter" };
        let tags = preset.get("tags").and_then(toml::Value::as_array).into_iter().flatten();
        let tags: Vec<_> = tags.filter_map(toml::Value::as_str).collect();
        let (code, about, unit) =
            (preset["code"].as_integer().expect("a code"), text("about"), text("unit"));
        writeln!(rust, "Preset {{ name: {name:?}, code: {code}, description: {about:?}, unit: {unit:?}, kind: Kind::{kind}, tags: &{tags:?} }},").unwrap();
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("catalogue.rs"), rust + "]").expect("OUT_DIR is writable");
}
