//! PAPI's event sets: settings that change one call at a time, over the library's fixed sets.

pub(crate) mod counting;
pub(crate) mod members;
pub(crate) mod options;
pub(crate) mod settings;
pub(crate) mod table;

use std::ffi::c_int;

use hwcounters::EventSet;
use hwcounters::internal::Uncancellable;

use crate::failure::{Code, Outcome};
use crate::threads::ThreadKey;
use settings::Settings;

pub(crate) struct Set {
    /// Opened as events are added, so that `PAPI_add_event` is the call that refuses one.
    pub(crate) counters: Option<EventSet>,
    /// The clock that drives the overflows that are found by polling.
    ticker: Option<Box<EventSet>>,
    pub(crate) settings: Settings,
    values: Values,
    /// [`Settings::may_block`], as the counters were opened.
    may_block: bool,
    handle: c_int,
    owner: ThreadKey,
    /// Whether its owner has ended, so that any thread may take it over.
    is_orphan: bool,
    /// Whether the rate calls made it.
    pub(crate) is_meter: bool,
}

/// What a read of the set gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Values {
    /// It has not run since it was changed.
    Absent,
    /// It was reset while stopped, so its counters truly stand at zero.
    Zero,
    Counted,
}

impl Set {
    fn new(handle: c_int, owner: ThreadKey) -> Self {
        Self {
            counters: None,
            ticker: None,
            settings: Settings::default(),
            values: Values::Absent,
            may_block: false,
            handle,
            owner,
            is_orphan: false,
            is_meter: false,
        }
    }

    pub(crate) fn is_owned_by_caller(&self) -> bool {
        self.owner == ThreadKey::current()
    }

    #[inline]
    pub(crate) fn is_running(&self) -> bool {
        self.counters.as_ref().is_some_and(EventSet::is_running) && self.owner.is_of_this_process()
    }

    #[inline]
    fn check_stopped(&self) -> Outcome {
        if self.is_running() {
            return Err(Code::Running.because("the event set is running; stop it first"));
        }
        Ok(())
    }

    /// Gives the counters back. The next start opens them again.
    fn close(&mut self) {
        let _uncancellable = Uncancellable::enter();
        (self.counters, self.ticker, self.values) = (None, None, Values::Absent);
    }

    /// Changes the settings, if the counters can be opened with the new ones.
    pub(crate) fn change(&mut self, edit: impl FnOnce(&mut Settings) -> Outcome) -> Outcome {
        self.check_stopped()?;
        let mut settings = self.settings.clone();
        edit(&mut settings)?;
        self.check_owner()?;
        // Closed first, since some counters can be open only once.
        self.close();
        let before = std::mem::replace(&mut self.settings, settings);
        self.open().inspect_err(|_| self.settings = before)
    }

    /// Changes the settings in a way that cannot fail to open, as any thread may.
    pub(crate) fn reduce(&mut self, edit: impl FnOnce(&mut Settings) -> Outcome) -> Outcome {
        self.check_stopped()?;
        edit(&mut self.settings)?;
        self.close();
        Ok(())
    }

    /// A set belongs to the thread that gives it its first event.
    fn check_owner(&self) -> Outcome {
        let is_bound = !self.is_orphan && !self.settings.members.is_empty();
        if is_bound && self.settings.counts_caller() && !self.is_owned_by_caller() {
            return Err(Code::Invalid.because(
                "this set counts another thread; make a set on each thread, or use PAPI_attach",
            ));
        }
        Ok(())
    }

    fn open(&mut self) -> Outcome {
        if self.settings.members.is_empty() {
            return Ok(());
        }
        let _uncancellable = Uncancellable::enter();
        let ticker = self.settings.open_ticker(self.handle)?;
        self.counters = Some(self.settings.open(self.handle)?);
        (self.ticker, self.may_block) = (ticker.map(Box::new), self.settings.may_block());
        if self.is_orphan || !self.is_owned_by_caller() {
            table::adopt(self);
        }
        Ok(())
    }
}
