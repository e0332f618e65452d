//! Our overhead on software events beside PAPI's and the bare system call's, in one run.
//! `benches/run` fetches PAPI and starts this with the path of its `libpapi.so`.

mod sys;

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use hwcounters::EventSet;
use sys::{BareGroup, Papi};

/// In PAPI's spelling, which both libraries take, and as the kernel numbers them.
const EVENTS: [(&str, u64); 4] = [
    ("perf::PAGE-FAULTS", 2),
    ("perf::MINOR-FAULTS", 5),
    ("perf::MAJOR-FAULTS", 6),
    ("perf::TASK-CLOCK", 1),
];
const ROUNDS: usize = 201;
const CALLS: usize = 1000;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [library] => compare(library),
        [library, who, "first"] => first_count(library, who),
        [library, who, sets] => many_sets(library, who, sets.parse().expect("a number of sets")),
        _ => eprintln!("run this through benches/run"),
    }
}

fn compare(library: &str) {
    let papi = Papi::load(library);
    papi.initialize();
    println!("{:<34}{:>12}{:>12}{:>12}  ratio (target)", "", "hwcounters", "PAPI", "bare");
    for count in [1, 4] {
        let (names, configs): (Vec<_>, Vec<_>) = EVENTS[..count].iter().copied().unzip();
        let (mut ours, mut theirs) = (EventSet::new(&names).unwrap(), papi.set(&names));
        let mut bare = BareGroup::open(&configs);
        ours.start().unwrap();
        theirs.start();
        let [we, they, floor] = medians(|| {
            let we = per_call(|| _ = black_box(ours.read().unwrap()));
            [we, per_call(|| theirs.read()), per_call(|| bare.read())]
        });
        let (call, ratio) = (format!("read, {count} events (ns)"), we / floor);
        println!(
            "{call:<34}{we:>12.0}{they:>12.0}{floor:>12.0}  {ratio:.2} of bare (at most 1.05)"
        );
        ours.stop().unwrap();
        theirs.stop();
        let [we, they] = medians(|| {
            let we = per_call(|| _ = black_box(ours.start().and_then(|()| ours.stop()).unwrap()));
            [we, per_call(|| theirs.start().stop())]
        });
        row(&format!("start + stop, {count} events (ns)"), we, they, "at least 2");
    }

    // The kernel patches its own code for the machine's first event, which would swamp both sides.
    let _warm = EventSet::new([EVENTS[0].0]).unwrap();
    let both = |task: &str| ["ours", "papi"].map(|who| in_new_process(library, who, task));
    let [we, they] = medians(|| both("first").map(|figures| figures[0]));
    row("first count / PAPI's init (us)", we, they, "at least 4");
    for sets in ["1000", "8000"] {
        let [we, they] = both(sets);
        row(&format!("{sets} sets, time for each (us)"), we[0], they[0], "no growth");
        row(&format!("{sets} sets, bytes for each"), we[1], they[1], "at most 4,096 bytes");
    }
}

fn row(what: &str, we: f64, they: f64, target: &str) {
    println!(
        "{what:<34}{we:>12.0}{they:>12.0}{:>12}  PAPI takes {:.1} times ({target})",
        "",
        they / we
    );
}

fn per_call(mut call: impl FnMut()) -> f64 {
    let began = Instant::now();
    (0..CALLS).for_each(|_| call());
    began.elapsed().as_nanos() as f64 / CALLS as f64
}

/// The contenders take turns within each round, so that drift in the machine's speed hits all alike.
fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    std::array::from_fn(|who| {
        rounds.sort_by(|a, b| a[who].total_cmp(&b[who]));
        rounds[ROUNDS / 2][who]
    })
}

fn in_new_process(library: &str, who: &str, task: &str) -> Vec<f64> {
    let output =
        Command::new(std::env::current_exe().unwrap()).args([library, who, task]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().map(|n| n.parse().unwrap()).collect()
}

fn first_count(library: &str, who: &str) {
    let papi = (who == "papi").then(|| Papi::load(library));
    let began = Instant::now();
    let _set = papi.as_ref().map(Papi::initialize).is_none().then(|| {
        let mut set = EventSet::new(["OS_PAGE_FAULTS"]).unwrap();
        set.start().unwrap();
        black_box(set.read().unwrap());
        set
    });
    println!("{}", began.elapsed().as_secs_f64() * 1e6);
}

/// Builds, starts and stops each set, and keeps them all.
fn many_sets(library: &str, who: &str, count: usize) {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let papi = (who == "papi").then(|| Papi::load(library));
    papi.as_ref().map(Papi::initialize);
    let mut kept = Vec::with_capacity(count);
    let mut add = || match &papi {
        Some(papi) => papi.set(&[EVENTS[0].0]).start().stop(),
        None => {
            let mut set = EventSet::new([EVENTS[0].0]).unwrap();
            set.start().and_then(|()| set.stop()).unwrap();
            kept.push(set);
        }
    };
    add();
    let (began, before) = (Instant::now(), resident_bytes());
    (1..count).for_each(|_| add());
    let each = |total: f64| total / (count - 1) as f64;
    println!("{} {}", each(began.elapsed().as_secs_f64() * 1e6), each(resident_bytes() - before));
}

fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
    let line = status.lines().find(|line| line.starts_with("Anonymous:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}
