//! The kernels of many files, by name.

use std::collections::{BTreeSet, HashMap};

use super::roster::Roster;
use super::section::{Merged, Section};
use super::series::Instances;
use crate::event::measure::Number;
use crate::results::{Kernel, Value};

#[derive(Default)]
pub(super) struct Kernels {
    rows: Vec<(Kernel, Section)>,
    /// Ranks number their GPUs as they like, so a device tells rows apart only where one file has
    /// the kernel on several.
    by_name: HashMap<(String, Option<u32>), usize>,
}

impl Kernels {
    pub(super) fn add(&mut self, file: u32, kernels: Vec<Kernel>, instances: &mut Instances) {
        let mut rows_of: HashMap<&str, usize> = HashMap::new();
        kernels.iter().for_each(|kernel| *rows_of.entry(&kernel.name).or_default() += 1);
        for kernel in &kernels {
            let key = (kernel.name.clone(), kernel.device.filter(|_| rows_of[&*kernel.name] > 1));
            let at = *self.by_name.entry(key).or_insert_with(|| {
                let Kernel { copy, device, .. } = *kernel;
                let first = Kernel { name: kernel.name.clone(), copy, device, ..Kernel::default() };
                self.rows.push((first, Section::default()));
                self.rows.len() - 1
            });
            let (sum, section) = &mut self.rows[at];
            let plus = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
            sum.device.take_if(|first| Some(*first) != kernel.device);
            sum.calls = sum.calls.saturating_add(kernel.calls);
            sum.graph_calls = plus(sum.graph_calls, kernel.graph_calls);
            sum.bytes = plus(sum.bytes, kernel.bytes);
            let time = kernel.time.clone().or_else(|| kernel.seconds.map(Value::time));
            section.add(file, kernel.seconds, time, &kernel.values, instances);
        }
    }

    pub(super) fn finish(
        mut self,
        roster: &Roster,
        lower_bounds: &mut BTreeSet<String>,
    ) -> Vec<Kernel> {
        // No two rows may have the same name and GPU.
        for (name, _) in self.by_name.keys().filter(|(_, device)| device.is_some()) {
            if let Some(at) = self.by_name.get(&(name.clone(), None)) {
                self.rows[*at].0.device = None;
            }
        }
        let merge = |(sum, section): (Kernel, Section)| {
            let Merged { members, time, mut values, .. } = section.finish(roster, lower_bounds);
            // A kernel's rates are those of one GPU, however many ran it side by side.
            values.iter_mut().for_each(|value| value.window = None);
            let seconds = time.as_ref().and_then(|time| time.value).map(Number::to_f64);
            Kernel { ranks: Some(members), seconds, time, values, ..sum }
        };
        let mut kernels: Vec<_> = self.rows.into_iter().map(merge).collect();
        Kernel::sort_longest_first(&mut kernels);
        kernels
    }
}
