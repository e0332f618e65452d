//! The keys of result files are a promise.

use std::collections::BTreeSet;
use std::path::Path;

use hwcounters::region;
use serde_json::Value;

use crate::run::{FAULTS, File, run};

fn keys(value: &Value, at: &str) -> BTreeSet<String> {
    match value {
        Value::Object(map) => {
            map.iter().flat_map(|(key, inner)| keys(inner, &format!("{at}.{key}"))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| keys(item, at)).collect(),
        _ => [at.to_owned()].into(),
    }
}

#[test]
fn a_new_file_has_every_key_of_the_first_release() {
    let run = run(&[FAULTS], || {
        let _work = region("work");
        region::mark("here");
    });
    let first = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/result-format-1.json");
    let (new, old) = (keys(&run.quietly().file().0, ""), keys(&File::read(&first).0, ""));
    assert!(new.is_superset(&old), "{:?}", old.difference(&new));
}
