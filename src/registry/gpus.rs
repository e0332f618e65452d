//! One numbering of GPUs across vendors, for presets.

use super::Registry;
use crate::component::Options;
use crate::{Error, ErrorKind, Result};

impl Registry {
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
        let mut vendors = Vec::new();
        for vendor in self.components().filter_map(|component| component.gpu_vendor()) {
            if !vendors.contains(&vendor) {
                vendors.push(vendor);
            }
        }
        // The preset's own components are asked first, which mostly spares loading the others.
        let others = (0..self.components.len()).filter(|at| !providers.contains(at));
        let asked: Vec<_> = providers.iter().copied().chain(others).collect();
        let mut before = 0;
        for vendor in vendors {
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
