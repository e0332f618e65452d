//! An open set's share of the `cuda` component: one account on each of its GPUs.

use super::ledger::Account;
use super::station::{Order, Station};
use super::stations::Stations;
use crate::Result;
use crate::component::{Sample, Source};

/// The set's events on one GPU.
pub(super) struct Part {
    station: &'static Station,
    order: Order,
    /// Where each of the order's metrics stands among the set's events.
    slots: Vec<usize>,
    account: Option<Account>,
    /// What the last stop gave, which stands while the set's other GPUs need further passes.
    stopped_at: Option<Vec<Sample>>,
}

impl Part {
    pub(super) fn new(station: &'static Station, order: Order, slots: Vec<usize>) -> Self {
        Self { station, order, slots, account: None, stopped_at: None }
    }

    fn passes(&self) -> usize {
        self.order.config.passes
    }

    fn write(&self, values: Option<&[Sample]>, samples: &mut [Sample]) {
        for (at, &slot) in self.slots.iter().enumerate() {
            samples[slot] =
                values.and_then(|values| values.get(at)).copied().unwrap_or(Sample::MISSING);
        }
    }
}

pub(super) struct Counters {
    stations: &'static Stations,
    parts: Vec<Part>,
    /// Whether the work to be counted is this process's own.
    is_in_process: bool,
    pass: usize,
}

impl Counters {
    pub(super) fn new(stations: &'static Stations, parts: Vec<Part>, is_in_process: bool) -> Self {
        Self { stations, parts, is_in_process, pass: 0 }
    }

    fn leave_all(&mut self) {
        for part in &mut self.parts {
            part.account.take().map(|account| part.station.leave(account));
        }
    }
}

impl Source for Counters {
    fn start(&mut self, _baseline: &mut [Sample]) -> Result<()> {
        let mut due =
            self.parts.iter_mut().filter(|part| part.passes() == 1 || self.pass < part.passes());
        let started = due.try_for_each(|part| {
            part.account = Some(self.stations.join(
                part.station,
                &part.order,
                self.is_in_process,
                self.pass,
            )?);
            Ok(())
        });
        started.inspect_err(|_| {
            self.leave_all();
            self.stations.stop_listening_if_unneeded();
        })
    }

    fn read(&mut self, samples: &mut [Sample]) -> Result<()> {
        for part in &self.parts {
            // A read would end the pass of a replay, and there are no values before its last.
            let account = part.account.filter(|_| part.passes() == 1);
            let values = account.map(|account| part.station.read(account)).transpose()?;
            part.write(values.flatten().as_deref(), samples);
        }
        Ok(())
    }

    fn stop(&mut self, samples: &mut [Sample]) -> Result<()> {
        let mut outcome = Ok(());
        for part in &mut self.parts {
            if let Some(account) = part.account.take() {
                part.stopped_at = part.station.leave(account).unwrap_or_else(|error| {
                    outcome = Err(error);
                    None
                });
            }
            part.write(part.stopped_at.as_deref(), samples);
        }
        self.stations.stop_listening_if_unneeded();
        outcome
    }

    fn rebase(&mut self, _baseline: &mut [Sample]) -> Result<()> {
        for part in &self.parts {
            part.account.inspect(|account| part.station.rebase(*account));
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        self.parts.iter().filter(|_| self.is_in_process).for_each(|part| part.station.settle());
        Ok(())
    }

    fn passes(&self) -> usize {
        self.parts.iter().map(Part::passes).max().unwrap_or(1)
    }

    fn select_pass(&mut self, pass: usize) {
        self.pass = pass;
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        self.leave_all();
        self.parts.iter().for_each(|part| part.station.release_if_unused());
        self.stations.stop_listening_if_unneeded();
    }
}
