//! `counters-avail`.

use hwcounters::{EventSet, Machine, Preset};

use crate::*;

#[test]
fn every_preset_listed_as_available_can_be_counted() {
    let listed = events(AVAIL, "-a");
    assert!(names(&listed).contains(&"OS_PAGE_FAULTS"));
    for name in names(&listed) {
        let mut set = EventSet::new([name]).unwrap();
        set.start().unwrap();
        std::hint::black_box(vec![1u8; 1 << 16]);
        assert!(set.stop().unwrap()[0].value().is_some(), "{name}");
    }
}

#[test]
fn every_other_preset_is_refused_for_the_reason_given() {
    let all = events(AVAIL, "--no-gpu");
    let (available, refused): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|event| event["available"] == true);
    assert_eq!(names(&available), names(&events(AVAIL, "--no-gpu -c")));
    assert!(!refused.is_empty());
    for event in refused {
        assert_eq!(event["available"], false);
        let error = EventSet::new([event["name"].as_str().unwrap()]).unwrap_err();
        assert!(error.message().ends_with(event["reason"].as_str().unwrap()), "{error} {event}");
    }
}

#[test]
fn hardware_presets_are_listed_just_where_there_are_counters() {
    let listing = text(AVAIL, "-a --no-gpu");
    let has_counters = Machine::detect().hardware_counters > 0;
    assert_eq!(!papi_rows(&listing).is_empty(), has_counters, "{listing}");
    let why = listing.lines().filter(|line| line.starts_with("No hardware preset")).count();
    assert_eq!(why, usize::from(!has_counters), "{listing}");
    assert_has(&listing, &["\nOS_TASK_CLOCK ", "\nOS_PAGE_FAULTS "]);
}

#[test]
fn the_table_has_papis_columns_and_agrees_with_the_json() {
    let (table, all) = (text(AVAIL, ""), events(AVAIL, ""));
    assert_eq!(names(&all), Preset::all().iter().map(|preset| preset.name).collect::<Vec<_>>());
    let rows = papi_rows(&table);
    assert_eq!(rows.len(), 116);
    let word = |answer: &Value| if answer.as_bool().unwrap() { "Yes" } else { "No" };
    for row in rows {
        let event = named(&all, row[0]);
        let code = format!("{:#x}", event["code"].as_u64().unwrap());
        assert_eq!(row[1..4], [&code, word(&event["available"]), word(&event["derived"])]);
        assert!(row[4..].join(" ").starts_with(event["description"].as_str().unwrap()));
        assert!(
            event["unit"].is_string()
                && event["component"].is_string()
                && event["natives"].is_array()
        );
    }
    let available = all.iter().filter(|event| event["available"] == true).count();
    let summary = format!("Of {} possible events, {available} are available", all.len());
    assert!(table.lines().last().unwrap().starts_with(&summary));
}

#[test]
fn filters_add_up_and_only_one_selects_gpu_presets() {
    let selected = |filters| events(AVAIL, filters);
    let (tlb, br, both) = (selected("--tlb"), selected("--br"), selected("--br --tlb"));
    assert!(names(&tlb).contains(&"PAPI_TLB_DM") && names(&br).contains(&"PAPI_BR_MSP"));
    assert_eq!(both.len(), tlb.len() + br.len());
    let topics = selected("--br --cache --cnd --fp --idl --ins --l1 --l2 --l3 --mem --msc --tlb");
    assert_eq!(names(&topics), names(&selected("--no-gpu")));
    let gpu = selected("--gpu");
    assert!(
        names(&gpu).iter().all(|name| name.starts_with("GPU_") || name.starts_with("PAPI_CUDA_"))
    );
    assert_eq!(topics.len() + gpu.len(), Preset::all().len());
}

#[test]
fn cpu_presets_look_for_no_gpu_library_and_no_libpfm() {
    let sought = |arguments| {
        let output = command(AVAIL, arguments).env("LD_DEBUG", "files").output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        ["libcu", "libnvidia", "libroc", "libpfm"]
            .into_iter()
            .filter(|stem| log.contains(stem))
            .collect::<Vec<_>>()
    };
    for arguments in ["-a --no-gpu", "--mem --msc", "-e PAPI_TOT_CYC", "--cpu spr"] {
        assert_eq!(sought(arguments), [""; 0], "{arguments}");
    }
    let by_all = sought("-a");
    assert!(by_all.contains(&"libnvidia") && !by_all.contains(&"libpfm"), "{by_all:?}");
}

#[test]
fn another_cpus_presets_are_defined_but_not_tried() {
    let defined = events(AVAIL, "--cpu ZEN-4");
    assert!(
        defined.iter().all(|event| event["available"].is_null() && event.get("reason").is_none())
    );
    let misses = named(&defined, "PAPI_BR_MSP");
    assert_eq!(misses["natives"][0]["config"], 0xc3);
    for absent in ["PAPI_L3_TCM", "GPU_POWER", "PAPI_CUDA_FP32_FMA"] {
        assert!(!names(&defined).contains(&absent), "{absent}");
    }
    assert_eq!(defined, events(AVAIL, "--cpu zen4 -a"));
    assert_ne!(names(&defined), names(&events(AVAIL, "--cpu neoverse-v2")));
}

#[test]
fn details_show_the_formula_its_events_and_the_caveat() {
    let one = text(AVAIL, "--cpu spr -e papi_dp_ops");
    assert_eq!(labelled(&one, "Event name"), "PAPI_DP_OPS");
    assert_eq!(labelled(&one, "Derived"), "Yes");
    assert!(labelled(&one, "Formula").contains(labelled(&one, "Native Event[1]")));
    assert!(!labelled(&text(AVAIL, "--cpu zen4 -e PAPI_FP_OPS"), "Caveat").is_empty());
    let block = &one[one.find("Event name").unwrap()..];
    assert!(text(AVAIL, "--cpu spr --fp -d").contains(block));
}

#[test]
fn named_events_keep_their_qualifiers_and_may_be_unavailable() {
    let asked = events(AVAIL, "-e os_page_faults:u,page-faults:u -e GPU_POWER:device=999");
    assert_eq!(names(&asked), ["OS_PAGE_FAULTS:u", "page-faults:u", "GPU_POWER:device=999"]);
    let available: Vec<_> = asked.iter().map(|event| &event["available"]).collect();
    assert_eq!(available, [true, true, false]);
}
