//! Time and memory of `counters-report` on a large job: `cargo bench --bench merge [-- RANKS]`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use serde_json::{Value, json};

const REGIONS: u64 = 50;
const EVENTS: [(&str, &str); 4] = [
    ("PAPI_TOT_INS", "thread"),
    ("PAPI_TOT_CYC", "thread"),
    ("PAPI_DP_OPS", "thread"),
    ("CPU_ENERGY", "socket"),
];

fn main() -> std::io::Result<()> {
    let ranks = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000);
    let folder = tempfile::tempdir()?;
    let mut bytes = 0;
    for rank in 0..ranks {
        let text = result_file(rank, ranks).to_string();
        bytes += text.len();
        std::fs::write(folder.path().join(format!("rank{rank}.json")), text)?;
    }
    println!(
        "{ranks} files of {REGIONS} regions and {} events, {} MB",
        EVENTS.len(),
        bytes / 1_000_000
    );
    for flags in [&[][..], &["--json"], &["--csv"], &["--html", "page.html"]] {
        merge(folder.path(), flags)?;
    }
    Ok(())
}

fn result_file(rank: u64, ranks: u64) -> Value {
    let values = |at: u64| {
        EVENTS.map(|(name, scope)| {
            let count = 1_000_000_000 + (rank * 7919 + at * 104_729) % 500_000_000;
            let window = json!({"from": 1.8e9 + rank as f64 / 1e4, "to": 1.8e9 + 60.0, "seconds": 1.5});
            let mut value = json!({
                "name": name, "value": count, "unit": "", "status": "exact", "coverage": 1.0,
                "kind": "counter", "scope": scope, "instance": null, "min": count / 200, "max": count / 50,
            });
            if scope == "socket" {
                value["window"] = window;
            }
            value
        })
    };
    let region = |at: u64| {
        let mut path = vec![format!("phase {}", at / 5)];
        path.extend((!at.is_multiple_of(5)).then(|| format!("kernel {at}")));
        let total = 1.0 + ((rank * 31 + at) % 97) as f64 / 97.0;
        let seconds =
            json!({"total": total, "wall": total, "min": total / 200.0, "max": total / 50.0});
        json!({"path": path, "calls": 100, "threads": 1, "seconds": seconds, "values": values(at)})
    };
    json!({
        "format": 1, "host": format!("node{}", rank / 64), "pid": 1000 + rank % 64, "rank": rank,
        "world_size": ranks, "job": "1.0", "command": ["./solver"], "started": 1.8e9, "seconds": 60.0,
        "totals": values(REGIONS), "regions": (0..REGIONS).map(region).collect::<Vec<_>>(),
    })
}

fn merge(folder: &Path, flags: &[&str]) -> std::io::Result<()> {
    let began = Instant::now();
    let mut report = Command::new(env!("CARGO_BIN_EXE_counters-report"));
    let status = report
        .current_dir(folder)
        .args(["--strict", "."])
        .args(flags)
        .stdout(Stdio::null())
        .status()?;
    assert!(status.success());
    let megabytes = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() * 1024 / 1_000_000;
    let format = flags.first().unwrap_or(&"text");
    println!("{format:<7} {:6.2} s   peak so far {megabytes} MB", began.elapsed().as_secs_f64());
    Ok(())
}
