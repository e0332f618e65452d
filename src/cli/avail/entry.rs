//! One event of a listing: what it is, whether it works here, and its full description.

use std::io::{self, Write};

use serde::Serialize;

use super::subject::Subject;
use super::{FORMAT, THIN_RULE, yes_or_no};
use crate::cli::shell;
use crate::component::Component;
use crate::event::name::{Qualified, split_component, split_list};
use crate::presets::definitions::UserPreset;
use crate::{Description, Error, ErrorKind, EventInfo, EventSet, Preset, Registry, Result};

pub(super) struct Entry {
    pub(super) event: Description,
    pub(super) code: Option<u32>,
    /// What came of building a set of it; `None` if that was not tried.
    pub(super) trial: Option<Result<()>>,
}

impl Entry {
    /// A native event as its component lists it.
    pub(super) fn native(info: EventInfo) -> Self {
        let event = Description { info, formula: None, derived: false, natives: Vec::new() };
        Self { event, code: None, trial: None }
    }

    /// A preset that has no definition here.
    pub(super) fn lacking(preset: &Preset, reason: Error) -> Self {
        let mut info = EventInfo::new(preset.name, preset.description);
        info = info.with_unit(preset.unit).with_kind(preset.kind);
        info.component.extend(providers(preset.name).next().map(Component::name));
        Self { code: Some(preset.code), trial: Some(Err(reason)), ..Self::native(info) }
    }

    /// Looks any event up and, on this machine, tries it. A preset that this machine lacks has an
    /// entry all the same.
    pub(super) fn look_up(name: &str, subject: &Subject) -> Result<Self> {
        let qualified = Qualified::parse(split_component(name)?.1);
        let preset = Preset::named(qualified.base);
        let code = preset.map(|preset| preset.code);
        match (Registry::global().describe(name, &subject.options()), preset) {
            (Ok(mut event), _) => {
                let trial = subject.is_here().then(|| try_building(name, &event.natives));
                match event.formula {
                    Some(_) => event.info.name += &qualified.suffix(),
                    None => name.clone_into(&mut event.info.name),
                }
                Ok(Self { event, code, trial })
            }
            (Err(error), Some(preset))
                if subject.is_here() && error.kind() != ErrorKind::InvalidInput =>
            {
                let mut entry = Self::lacking(preset, without_names(error, [name]));
                entry.event.info.name += &qualified.suffix();
                Ok(entry)
            }
            (Err(error), _) => Err(error),
        }
    }

    /// One of the user's presets. On this machine it has an entry even if it cannot be resolved,
    /// since one file may serve several machines.
    pub(super) fn of_user(preset: &UserPreset, subject: &Subject) -> Option<Self> {
        let lacking = |error| {
            let info = EventInfo::new(&preset.name, &preset.description).with_unit(&preset.unit);
            let mut entry = Self::native(info);
            entry.event.formula = Some(preset.text.clone());
            entry.trial = Some(Err(without_names(error, [&*preset.name])));
            subject.is_here().then_some(entry)
        };
        Self::look_up(&preset.name, subject).map_or_else(lacking, Some)
    }

    /// Each event of the lists given to `-e`.
    pub(super) fn look_up_all(lists: &[String], subject: &Subject) -> Result<Vec<Self>> {
        let names: Vec<_> = lists.iter().flat_map(|list| split_list(list)).collect();
        if names.is_empty() {
            return Err(Error::invalid("-e needs the name of an event"));
        }
        names.into_iter().map(|name| Self::look_up(name, subject)).collect()
    }

    pub(super) fn is_available(&self) -> bool {
        matches!(self.trial, Some(Ok(())))
    }

    pub(super) fn refusal(&self) -> Option<&Error> {
        self.trial.as_ref()?.as_ref().err()
    }

    fn is_preset(&self) -> bool {
        self.code.is_some() || self.event.formula.is_some()
    }

    /// All that is known of it, a labelled line for each fact.
    pub(super) fn write_in_full(&self, out: &mut impl Write) -> io::Result<()> {
        let Description { info, formula, derived, natives } = &self.event;
        let mut line = |label: &str, text: Option<&str>| {
            let text = text.filter(|text| !text.is_empty());
            text.map_or(Ok(()), |text| writeln!(out, "{:<25} {text}", format!("{label}:")))
        };
        let hex = |number: u64| format!("{number:#x}");
        line("Event name", Some(&info.name))?;
        line("Event Code", self.code.map(|code| hex(code.into())).as_deref())?;
        line("Description", Some(&info.description))?;
        line("Component", Some(&info.component))?;
        line("Unit", Some(&info.unit))?;
        line("Kind", Some(info.kind.name()))?;
        line("Scope", (!natives.is_empty()).then(|| info.scope.name()))?;
        line("Config", info.config.map(hex).as_deref())?;
        line("Derived", formula.as_ref().map(|_| yes_or_no(*derived)))?;
        line("Formula", formula.as_deref())?;
        for (position, native) in natives.iter().enumerate().filter(|_| self.is_preset()) {
            line(&format!("Native Event[{position}]"), Some(&native.name))?;
            line("    Config", native.config.map(hex).as_deref())?;
            line("    Description", Some(&native.description))?;
        }
        for qualifier in &info.qualifiers {
            line("Qualifier", Some(&format!(":{} -- {}", qualifier.name, qualifier.description)))?;
        }
        line("Caveat", info.caveat.as_deref())?;
        line("Slow", info.slow.then_some("Counting it slows the measured code"))?;
        line("Available", self.trial.as_ref().map(|trial| yes_or_no(trial.is_ok())))?;
        line("Reason", self.refusal().map(Error::message))?;
        line("Remedy", self.refusal().and_then(Error::remedy))
    }

    pub(super) fn json(&self) -> impl Serialize {
        let Description { info, formula, derived, natives } = &self.event;
        let preset = self.is_preset().then(|| PresetJson {
            code: self.code,
            derived: *derived,
            formula: formula.as_deref(),
            natives: (natives.iter())
                .map(|n| Part { name: &n.name, description: &n.description, config: n.config })
                .collect(),
        });
        EventJson {
            name: &info.name,
            description: &info.description,
            component: &info.component,
            available: self.trial.as_ref().map(Result::is_ok),
            refusal: self.refusal().map(Refusal::from),
            unit: &info.unit,
            kind: info.kind.name(),
            scope: (!self.is_preset() || formula.is_some()).then(|| info.scope.name()),
            slow: info.slow,
            caveat: info.caveat.as_deref(),
            config: info.config,
            qualifiers: (info.qualifiers.iter())
                .map(|q| Part { name: &q.name, description: &q.description, config: None })
                .collect(),
            preset,
        }
    }
}

/// The full description of each entry.
pub(super) fn write_each(out: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    for entry in entries {
        entry.write_in_full(out)?;
        writeln!(out, "{THIN_RULE}")?;
    }
    Ok(())
}

pub(super) fn write_json(out: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<E> {
        format: u32,
        events: Vec<E>,
    }
    let events = entries.iter().map(Entry::json).collect();
    shell::write_json(out, &Document { format: FORMAT, events })
}

/// The components that may map a preset. Asking loads nothing.
pub(super) fn providers(preset: &str) -> impl Iterator<Item = &'static dyn Component> {
    Registry::global().components().filter(move |component| component.offers(preset))
}

/// The one test of availability: whether a set of the event can be built just now.
pub(super) fn try_building(name: &str, natives: &[EventInfo]) -> Result<()> {
    let names = [name].into_iter().chain(natives.iter().map(|native| &*native.name));
    EventSet::new([name]).map(drop).map_err(|error| without_names(error, names))
}

/// A reason stands beside its event, so it need not begin with the event's names.
fn without_names<'a>(error: Error, names: impl IntoIterator<Item = &'a str>) -> Error {
    let cause = names.into_iter().fold(error.message(), |cause, name| {
        cause.strip_prefix(name).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(cause)
    });
    error.remedy().into_iter().fold(Error::new(error.kind(), cause), Error::with_remedy)
}

/// The keys that tell why an event or a component does not work.
#[derive(Serialize)]
pub(super) struct Refusal<'a> {
    pub(super) reason: &'a str,
    remedy: Option<&'a str>,
}

impl<'a> From<&'a Error> for Refusal<'a> {
    fn from(error: &'a Error) -> Self {
        Self { reason: error.message(), remedy: error.remedy() }
    }
}

#[derive(Serialize)]
struct EventJson<'a> {
    name: &'a str,
    description: &'a str,
    component: &'a str,
    available: Option<bool>,
    #[serde(flatten)]
    refusal: Option<Refusal<'a>>,
    unit: &'a str,
    kind: &'a str,
    scope: Option<&'a str>,
    slow: bool,
    caveat: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<u64>,
    qualifiers: Vec<Part<'a>>,
    #[serde(flatten)]
    preset: Option<PresetJson<'a>>,
}

#[derive(Serialize)]
struct PresetJson<'a> {
    code: Option<u32>,
    derived: bool,
    formula: Option<&'a str>,
    natives: Vec<Part<'a>>,
}

/// A native event of a preset, or a qualifier.
#[derive(Serialize)]
struct Part<'a> {
    name: &'a str,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<u64>,
}
