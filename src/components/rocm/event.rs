//! Event names: `TCC_HIT`, `TCC_HIT[3]`, `TCC_HIT:DIMENSION_XCC=1:device=2`.

use std::time::Duration;

use super::base_counters::BaseCounter;
use super::catalogue::{Entry, Origin};
use crate::component::Native;
use crate::drivers::amd::gpus::Gpu;
use crate::drivers::amd::sdk::sys::{Dimension, Id};
use crate::event::name::{Qualified, parse_number};
use crate::{Error, EventInfo, Kind, Result, Scope};

/// The dimension that `[n]` picks along.
const INSTANCE: &str = "DIMENSION_INSTANCE";
const FIRST_RDNA: u32 = 100_000;
/// From gfx11 on, the registers of the SQ block have no upper half.
const FIRST_NARROW_SQ: u32 = 110_000;
const NARROW: &str = "Each instance counts in 32 bits, which a busy GPU can overflow unseen within \
    a second, so the value is marked as an estimate.";

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub(super) name: String,
    pub(super) device: usize,
    pub(super) kind: Kind,
    pub(super) counter: Id,
    /// Dimensions and positions. The other dimensions are summed.
    pub(super) picks: Vec<(u64, usize)>,
    pub(super) base_counters: Vec<BaseCounter>,
}

pub(super) struct Name<'a> {
    pub(super) counter: &'a str,
    /// What stands between square brackets.
    pub(super) instance: Option<&'a str>,
    qualifiers: Qualified<'a>,
}

impl<'a> Name<'a> {
    /// `None` for what cannot be a counter's name.
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        let qualifiers = Qualified::parse(name);
        let (counter, instance) = match qualifiers.base.split_once('[') {
            Some((counter, rest)) => (counter.trim(), Some(rest.strip_suffix(']')?)),
            None => (qualifiers.base, None),
        };
        let is_word = counter.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word.then_some(Self { counter, instance, qualifiers })
    }

    pub(super) fn device(&self) -> Result<usize> {
        Ok(self.qualifiers.clone().take_number("device")?.unwrap_or(0))
    }

    /// `matches` are the GPU's counters that have this name.
    pub(super) fn resolve(&self, matches: &[Entry], device: usize, gpu: &Gpu) -> Result<Native> {
        let [entry] = matches else {
            let names: Vec<_> = matches.iter().map(|entry| &*entry.name).collect();
            return Err(Error::invalid("several counters have this name in another letter case")
                .with_remedy(format!("write {}", names.join(" or "))));
        };
        let mut qualifiers = self.qualifiers.clone();
        qualifiers.take("device")?;
        let (mut name, mut picks) = (entry.name.clone(), Vec::new());
        for dimension in &entry.dimensions {
            match self.position(dimension, &mut qualifiers)? {
                _ if dimension.size <= 1 => {}
                Some(position) => {
                    name += &format!(":{}={position}", dimension.name);
                    picks.push((dimension.id, position));
                }
                None if entry.kind != Kind::Counter => {
                    return Err(Error::invalid(format!(
                        "{} has several instances, which cannot be summed",
                        entry.name
                    ))
                    .with_remedy(format!("pick one with :{}=N", dimension.name)));
                }
                None => {}
            }
        }
        let accepted: String =
            entry.dimensions.iter().map(|d| format!(", :{}=N", d.name)).collect();
        qualifiers.finish(&format!(":device=N{accepted}"))?;
        if self.instance.is_some()
            && entry.dimensions.iter().all(|dimension| dimension.name != INSTANCE)
        {
            return Err(Error::invalid(format!(
                "{} has no instances to pick with [n]",
                entry.name
            ))
            .with_remedy(format!("it takes :device=N{accepted}")));
        }
        let info = describe(entry, format!("{name}:device={device}"), gpu);
        Ok(match entry.origin.clone() {
            Origin::Sdk(counter) => {
                let (kind, base_counters) = (entry.kind, entry.base_counters.clone());
                let event = Event { name, device, kind, counter, picks, base_counters };
                // No interval is long enough to be trusted, however it was counted.
                let trusted_after =
                    if may_overflow(entry, gpu) { Duration::MAX } else { Duration::ZERO };
                Native::new(info, event).with_refresh(trusted_after)
            }
            Origin::Formula(formula) => {
                Native::computed(info, formula, format!(":device={device}"))
            }
            Origin::Miscomputed => {
                let why = "rocprofiler-sdk 0.6 computes it wrongly from its second read on";
                return Err(Error::unavailable(why).with_remedy("use ROCm 7.0 or later"));
            }
        })
    }

    fn position(
        &self,
        dimension: &Dimension,
        qualifiers: &mut Qualified<'_>,
    ) -> Result<Option<usize>> {
        let Dimension { name, size, .. } = dimension;
        let mut position = qualifiers.take_number::<u64>(name)?;
        if let Some(text) = self.instance.filter(|_| name == INSTANCE) {
            let instance = parse_number(text)
                .ok_or_else(|| Error::invalid(format!("[{text}] is not an instance's number")))?;
            if *position.get_or_insert(instance) != instance {
                return Err(Error::invalid(format!(
                    "[{text}] and :{name} pick different instances"
                )));
            }
        }
        match position {
            Some(position) if position >= *size as u64 => {
                Err(Error::invalid(format!("{name}={position} is out of range"))
                    .with_remedy(format!("it runs from 0 to {}", size.saturating_sub(1))))
            }
            position => Ok(position.map(|position| position as usize)),
        }
    }
}

/// The base name with its qualifiers. `device` is the first GPU that has the counter.
pub(super) fn listed(entry: &Entry, device: usize, gpu: &Gpu) -> EventInfo {
    let name =
        if device == 0 { entry.name.clone() } else { format!("{}:device={device}", entry.name) };
    let info =
        describe(entry, name, gpu).with_qualifier("device=0", "The GPU, as HIP numbers them");
    entry.dimensions.iter().filter(|dimension| dimension.size > 1).fold(
        info,
        |info, Dimension { name, size, .. }| {
            let also = if name == INSTANCE {
                format!(", also written {}[n]", entry.name)
            } else {
                String::new()
            };
            info.with_qualifier(
                format!("{name}=0"),
                format!("One of {size}{also}; all are summed by default"),
            )
        },
    )
}

/// The sum on one GPU, then each position along each dimension.
pub(super) fn expanded(entry: &Entry, device: usize, gpu: &Gpu) -> impl Iterator<Item = EventInfo> {
    let dimensions = entry.dimensions.iter().filter(|dimension| dimension.size > 1);
    let picks =
        dimensions.flat_map(|d| (0..d.size).map(move |position| format!(":{}={position}", d.name)));
    let sum = describe(entry, String::new(), gpu);
    let named = move |pick| EventInfo {
        name: format!("{}{pick}:device={device}", entry.name),
        ..sum.clone()
    };
    std::iter::once(String::new()).chain(picks).map(named)
}

fn describe(entry: &Entry, name: String, gpu: &Gpu) -> EventInfo {
    let info =
        EventInfo::new(name, &entry.description).with_kind(entry.kind).with_unit(entry.unit());
    let caveats = [
        power_warning(gpu).filter(|_| entry.kind != Kind::Gauge),
        may_overflow(entry, gpu).then(|| NARROW.to_owned()),
    ];
    let caveat = caveats.into_iter().flatten().reduce(|all, more| format!("{all} {more}"));
    EventInfo { instance: Some(gpu.pci_address()), caveat, ..info.with_scope(Scope::Device) }
}

/// For a process without privilege.
pub(super) fn note_own_waves(info: &mut EventInfo, entry: &Entry) {
    const NOTE: &str = "Without CAP_PERFMON, SQ counters leave out other processes' wavefronts.";
    if entry.base_counters.iter().any(|counter| counter.block == "SQ") {
        info.caveat = Some(info.caveat.take().map_or(NOTE.into(), |rest| format!("{rest} {NOTE}")));
    }
}

fn may_overflow(entry: &Entry, gpu: &Gpu) -> bool {
    gpu.gfx_version >= FIRST_NARROW_SQ && entry.base_counters.iter().any(|it| it.block == "SQ")
}

/// Radeon GPUs gate the clocks of their counters unless they are held in a profiling state.
pub(super) fn power_warning(gpu: &Gpu) -> Option<String> {
    let is_radeon = gpu.gfx_version >= FIRST_RDNA;
    let level = is_radeon
        .then(|| gpu.attribute("power_dpm_force_performance_level").unwrap_or("unknown".into()))?;
    (!level.starts_with("profile_")).then(|| {
        format!(
            "Counters of {} may read zero at performance level `{level}`, so a zero is shown as not counted. \
             Run `sudo amd-smi set -g {} -l stable_std`.",
            gpu.architecture(),
            gpu.card_address(),
        )
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_name_comes_apart_as_it_was_put_together(
            counter in "[A-Za-z0-9_]{1,9}",
            instance in prop::option::of("[0-9 é]{0,3}"),
            device in 0usize..99,
        ) {
            let brackets = instance.as_ref().map(|text| format!(" [{text}]")).unwrap_or_default();
            let text = format!("{counter}{brackets} :DEVICE= {device}");
            let name = Name::parse(&text).unwrap();
            prop_assert_eq!((name.counter, name.instance, name.device()), (&*counter, instance.as_deref(), Ok(device)));
        }
    }
}
