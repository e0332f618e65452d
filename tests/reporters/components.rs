//! `counters-component-avail`.

use hwcounters::{Machine, Registry};

use crate::*;

#[test]
fn each_component_is_active_or_has_a_reason_and_a_remedy() {
    let (report, listing) = (json_of(&mut command(COMPONENT_AVAIL, "")), text(COMPONENT_AVAIL, ""));
    let (all, active) = listing.split_once("Active components:").unwrap();
    for known in Registry::global().components() {
        let (entry, status) = (component(&report, known.name()), known.check());
        let line = format!("Name:   {} ", known.name());
        assert_eq!(entry["active"], status.is_ok(), "{entry}");
        assert_eq!(active.contains(&line), status.is_ok(), "{listing}");
        let next_line = all.split_once(&line).unwrap().1.lines().nth(1).unwrap_or_default();
        assert_eq!(next_line.contains("\\-> Disabled: "), status.is_err(), "{listing}");
        if status.is_err() {
            assert!(next_line.ends_with(entry["reason"].as_str().unwrap()), "{listing}");
            assert!(entry["remedy"].is_string(), "{entry}");
            assert_eq!([&entry["native_events"], &entry["presets"]], [0, 0]);
        }
    }
}

#[test]
fn the_counts_are_those_of_the_other_two_commands() {
    let perf = component(&json_of(&mut command(COMPONENT_AVAIL, "")), "perf_event");
    assert_eq!(perf["native_events"], events(NATIVE_AVAIL, "--component perf_event").len());
    let presets = events(AVAIL, "-a --no-gpu");
    assert_eq!(
        perf["presets"],
        presets.iter().filter(|event| event["component"] == "perf_event").count()
    );
}

#[test]
fn the_header_describes_this_machine() {
    let (listing, machine) = (text(COMPONENT_AVAIL, "-d"), Machine::detect());
    // SAFETY: the call takes a number.
    let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
    assert_eq!(labelled(&listing, "Total cores"), online.to_string());
    assert_eq!(
        labelled(&listing, "Number Hardware Counters"),
        machine.hardware_counters.to_string()
    );
    let host = &json_of(&mut command(COMPONENT_AVAIL, ""))["host"];
    assert_eq!((&host["cpus"], &host["fast_read"]), (&online.into(), &machine.fast_read.into()));
    assert_has(
        &listing,
        &[&format!("Device: cpu {}", host["model_name"].as_str().unwrap()), "Sockets: "],
    );
}
