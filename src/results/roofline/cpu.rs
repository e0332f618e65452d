//! The roofs of CPUs, from measured ceilings.

use super::chart::{Bound, Line, Operations, Point, positive};
use crate::Scope;
use crate::event::table::counted;
use crate::results::Document;
use crate::results::ceilings::Roof;
use crate::results::sections::Section;

fn hosts(document: &Document) -> f64 {
    document.inputs.as_ref().map_or(1, |inputs| inputs.hosts.max(1)) as f64
}

fn cores(count: f64) -> String {
    counted(count as u64, "core", "cores")
}

pub(super) fn roofs(
    document: &Document,
    operations: Operations,
    remarks: &mut Vec<String>,
) -> Vec<Line> {
    let Some(ceilings) = &document.ceilings else {
        remarks.push("There are no ceilings for this machine: run counters-ceilings on it.".into());
        return Vec::new();
    };
    let line = |roof: &Roof, hosts: f64, is_single: bool, label: &str| Line {
        name: cores(roof.cores as f64 * hosts) + label,
        gflops: Some(hosts * if is_single { roof.sp_gflops } else { roof.dp_gflops }),
        gbps: Some(hosts * roof.memory_gbps),
    };
    let (hosts, is_single) = (hosts(document), operations == Operations::Single);
    let mut roofs = Vec::new();
    if operations == Operations::AnyPrecision {
        remarks.push("This CPU does not tell precisions apart. They are taken as double, unless the rate is too high for that.".into());
        roofs.push(line(&ceilings.all_cores, hosts, true, ", single precision"));
    }
    roofs.push(line(&ceilings.all_cores, hosts, is_single, ""));
    if ceilings.all_cores.cores > 1 || hosts > 1.0 {
        roofs.push(line(&ceilings.one_core, 1.0, is_single, ""));
    }
    remarks.extend(ceilings.notes.iter().map(|note| format!("Of the ceilings: {note}.")));
    roofs
}

/// Some cores can do no more than each does alone, nor more than all do together.
pub(super) fn bound(
    document: &Document,
    operations: Operations,
    section: &Section<'_>,
    point: &Point,
) -> Option<Bound> {
    let (ceilings, hosts) = (document.ceilings.as_ref()?, hosts(document));
    let all = ceilings.all_cores.cores as f64 * hosts;
    let used = cores_in_use(section).map_or(all, |used| used.clamp(1.0, all.max(1.0)));
    let most = |rate: fn(&Roof) -> f64| match used < all {
        true => (used * rate(&ceilings.one_core)).min(hosts * rate(&ceilings.all_cores)),
        false => hosts * rate(&ceilings.all_cores),
    };
    let (double, single) = (most(|roof| roof.dp_gflops), most(|roof| roof.sp_gflops));
    let peak = match operations {
        Operations::Single => single,
        Operations::AnyPrecision if point.gflops > 1.05 * double => single,
        _ => double,
    };
    let fed = most(|roof| roof.memory_gbps) * point.intensity;
    let share = Some(point.gflops / peak.min(fed)).filter(|share| share.is_finite())?;
    Some(Bound { by_memory: fed < peak, share, of: cores(used) })
}

/// By its CPU time, or else by the threads that counted for themselves.
fn cores_in_use(section: &Section<'_>) -> Option<f64> {
    let mut own = section.values.iter().filter(|value| value.scope <= Scope::Process);
    let clock =
        own.clone().find(|value| value.name.eq_ignore_ascii_case(crate::results::metrics::CLOCK));
    let busy = clock.and_then(positive).zip(section.seconds()).map(|(ns, wall)| ns / 1e9 / wall);
    let threads = section.threads.filter(|_| own.all(|value| value.scope == Scope::Thread));
    // The two clocks are not read at one instant.
    busy.filter(|it| it.is_finite()).map(|it| (it - 0.1).ceil()).or(threads.map(|it| it as f64))
}
