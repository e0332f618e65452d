//! One numbering of GPUs across vendors, and events over all of them.

use super::Registry;
use super::resolve::{Owned, Resolved};
use crate::component::{Component, Options};
use crate::event::formula::{Formula, Operator};
use crate::{Error, ErrorKind, Kind, Result};

/// Whether several GPUs' values make a sum. Those such as temperatures and loads make a mean.
pub(crate) fn adds_up_over_gpus(kind: Kind, unit: &str) -> bool {
    kind == Kind::Counter
        || ["W", "mW", "uW", "µW", "bytes", "MiB"].contains(&unit)
        || unit.ends_with("/s")
}

impl Registry {
    /// The ids of all GPUs, in the order of presets' `:device=N`.
    pub(crate) fn gpu_ids(&self) -> Vec<String> {
        self.gpu_vendors().into_iter().flat_map(|vendor| self.gpus_of(vendor)).collect()
    }

    /// To be called before any GPU counter is looked up, if single launches are going to be counted.
    pub(crate) fn expect_kernel_counting(&self) {
        self.components().filter_map(|it| it.kernel_tracing()).for_each(|it| it.expect_counting());
    }

    /// A profiler is asked last, as it starts the vendor's runtime.
    pub(crate) fn gpus_of(&self, vendor: &str) -> Vec<String> {
        let mut components: Vec<_> =
            self.components().filter(|it| it.gpu_vendor() == Some(vendor)).collect();
        components.sort_by_key(|component| component.capabilities().is_gpu_profiler);
        let devices =
            components.into_iter().map(Component::devices).find(|devices| !devices.is_empty());
        devices.into_iter().flatten().map(|device| device.id).collect()
    }

    fn gpu_vendors(&self) -> Vec<&str> {
        let mut vendors = Vec::new();
        for vendor in self.components().filter_map(|component| component.gpu_vendor()) {
            if !vendors.contains(&vendor) {
                vendors.push(vendor);
            }
        }
        vendors
    }

    /// The sum or the mean of an event over every GPU.
    pub(super) fn resolve_on_all_gpus(&self, name: &str, options: &Options) -> Result<Resolved> {
        let on = |gpu: usize| self.resolve(&format!("{name}:device={gpu}"), options);
        let Resolved { mut info, mut formula, .. } = on(0)?;
        let is_of_gpu = |(at, _): &&Owned| self.components[*at].gpu_vendor().is_some();
        if !formula.operands().iter().any(is_of_gpu) {
            return Err(Error::invalid(format!(
                "{name} is not a GPU's, so it takes no :device=all"
            )));
        }
        let mut instances = vec![info.instance.clone()];
        for gpu in (1..self.gpu_ids().len()).filter(|_| options.model.is_none()) {
            match on(gpu) {
                // Each partition of a card reads the sensors of all of it.
                Ok(next)
                    if next.info.instance.is_some() && instances.contains(&next.info.instance) => {}
                Ok(next) => {
                    instances.push(next.info.instance);
                    formula = Formula::Operation(Operator::Add, Box::new([formula, next.formula]))
                }
                // A native event is numbered among its own vendor's GPUs.
                Err(error) if error.kind() == ErrorKind::NoSuchTarget => break,
                Err(error) => return Err(error),
            }
        }
        let count = instances.len();
        let is_sum = adds_up_over_gpus(info.kind, &info.unit);
        if !is_sum && count > 1 {
            formula = Formula::Operation(
                Operator::Divide,
                Box::new([formula, Formula::Constant(count as f64)]),
            );
        }
        info.name = format!("{name}:device=all");
        let text = format!("the {} of {name} over all GPUs", if is_sum { "sum" } else { "mean" });
        Ok(Resolved::computed(info, formula, text))
    }

    /// The vendor of GPU `device` and its number there, or `None` if there are no GPUs at all.
    ///
    /// A vendor has as many GPUs as any of its components sees, so one that is disabled never
    /// shifts another vendor's numbers.
    pub(super) fn locate_gpu(
        &self,
        device: usize,
        providers: &[usize],
        options: &Options,
    ) -> Result<Option<(&str, usize)>> {
        if options.model.is_some() {
            return Ok(None);
        }
        // The preset's own components are asked first, which mostly spares loading the others.
        let others = (0..self.components.len()).filter(|at| !providers.contains(at));
        let asked: Vec<_> = providers.iter().copied().chain(others).collect();
        let mut before = 0;
        for vendor in self.gpu_vendors() {
            let mut count = 0;
            for component in asked.iter().map(|at| &self.components[*at]) {
                if component.gpu_vendor() == Some(vendor) {
                    count = count.max(component.devices().len());
                    if device < before + count {
                        return Ok(Some((vendor, device - before)));
                    }
                }
            }
            before += count;
        }
        if before == 0 {
            return Ok(None);
        }
        Err(Error::new(ErrorKind::NoSuchTarget, format!("there is no GPU {device}"))
            .with_remedy(format!("the visible GPUs are numbered 0 to {}", before - 1)))
    }
}
