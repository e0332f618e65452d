//! Measures a loop with whichever of a few events this machine can count.

use hwcounters::EventSet;

fn main() -> hwcounters::Result<()> {
    let wanted = ["PAPI_TOT_CYC", "PAPI_TOT_INS", "OS_TASK_CLOCK", "OS_PAGE_FAULTS"];
    let works = |name: &&str| EventSet::new([name]).inspect_err(|why| eprintln!("{why}")).is_ok();
    let mut set = EventSet::new(wanted.into_iter().filter(works))?;

    set.start()?;
    let squares: Vec<u64> = (0..10_000_000).map(|n| n * n).collect();
    std::hint::black_box(squares);
    println!("{}", set.stop()?);
    Ok(())
}
