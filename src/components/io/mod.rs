//! `io`: what a program reads and writes, from the kernel's accounting in `/proc`.

mod family;
mod source;

use crate::component::{Component, Mapping, Native, Options, Query, Request, Source};
use crate::event::name::Qualified;
use crate::host::io_accounting::FIELDS;
use crate::{Error, EventInfo, Host, Result, Scope, Target};

/// The unit and the description of each of [`FIELDS`].
const ABOUT: [(&str, &str); FIELDS.len()] = [
    ("bytes", "Bytes read through read calls, from any kind of file"),
    ("bytes", "Bytes written through write calls, to any kind of file"),
    ("", "Read calls"),
    ("", "Write calls"),
    ("bytes", "Bytes fetched from storage, and not found in the page cache"),
    ("bytes", "Bytes bound for storage, counted as their pages become dirty"),
    ("bytes", "Bytes that never reached storage, because their file was truncated or deleted"),
];
const PRESETS: [(&str, &str); 2] = [("OS_READ_BYTES", "rchar"), ("OS_WRITE_BYTES", "wchar")];

pub(super) struct IoComponent {
    host: Host,
}

#[derive(Clone, Copy)]
struct Event {
    /// Its position in [`FIELDS`].
    field: usize,
    is_of_thread: bool,
}

impl IoComponent {
    pub(super) fn new(host: Host) -> Self {
        Self { host }
    }
}

impl Event {
    fn info(self) -> EventInfo {
        let (unit, about) = ABOUT[self.field];
        let (suffix, scope) =
            if self.is_of_thread { (":thread", Scope::Thread) } else { ("", Scope::Process) };
        EventInfo::new([FIELDS[self.field], suffix].concat(), about)
            .with_unit(unit)
            .with_scope(scope)
            .with_qualifier("thread", "Count the set's thread alone, not its whole process")
    }
}

fn is_one_thread(options: &Options) -> bool {
    options.target.scope() == Scope::Thread && !options.inherit
}

impl Component for IoComponent {
    fn name(&self) -> &str {
        "io"
    }

    fn description(&self) -> &str {
        "Bytes and calls of reading and writing, from the kernel's accounting"
    }

    fn check(&self) -> Result<()> {
        source::check(&self.host)
    }

    fn list(&self, query: &Query, visit: &mut dyn FnMut(EventInfo)) -> Result<()> {
        let fields = (0..FIELDS.len()).filter(|_| query.model.is_none());
        fields.for_each(|field| visit(Event { field, is_of_thread: false }.info()));
        Ok(())
    }

    fn resolve(&self, name: &str, options: &Options) -> Result<Option<Native>> {
        let mut name = Qualified::parse(name);
        let field = FIELDS.iter().position(|field| field.eq_ignore_ascii_case(name.base));
        let Some(field) = field else { return Ok(None) };
        let is_of_thread = name.take_flag("thread")?.unwrap_or(false);
        name.finish(":thread, and counts in every processor mode")?;
        if matches!(options.target, Target::Cpu(_) | Target::Machine) {
            return Err(source::needs_a_process());
        }
        if is_of_thread && !is_one_thread(options) {
            return Err(Error::invalid(":thread needs a set that counts one thread"));
        }
        let event = Event { field, is_of_thread };
        Ok(Some(Native::new(event.info(), event)))
    }

    fn open(&self, request: &Request<'_>) -> Result<Box<dyn Source>> {
        let events = request.payloads::<Event>()?.into_iter().copied().collect();
        source::open(&self.host, events, request.options())
    }

    fn offers(&self, preset: &str) -> bool {
        PRESETS.iter().any(|(name, _)| *name == preset)
    }

    /// Like the other `OS_` presets, and unlike PAPI's names, these follow the target.
    fn map(&self, preset: &str, _qualifiers: &str, options: &Options) -> Result<Mapping> {
        let field = PRESETS.iter().find(|(name, _)| *name == preset).map_or("", |(_, it)| it);
        Ok(Mapping::new([field, if is_one_thread(options) { ":thread" } else { "" }].concat()))
    }
}
