//! Components and events, as the fields of the classes in `_catalogue.py`.

use hwcounters::component::{Component, Options, Query};
use hwcounters::{Error, ErrorKind, EventInfo, Preset, Registry, Result};
use pyo3::prelude::*;

use crate::error::Outcome;

type Pairs = Vec<(String, String)>;

#[derive(IntoPyObject)]
pub(crate) struct ComponentFields {
    name: String,
    description: String,
    active: bool,
    reason: Option<String>,
    remedy: Option<String>,
    details: Pairs,
    devices: Vec<(String, String, String, Pairs)>,
}

#[derive(Default, IntoPyObject)]
pub(crate) struct EventFields {
    name: String,
    description: String,
    unit: String,
    kind: &'static str,
    component: Option<String>,
    caveat: Option<String>,
    slow: bool,
    qualifiers: Pairs,
    code: Option<u32>,
    formula: Option<String>,
}

impl From<EventInfo> for EventFields {
    fn from(info: EventInfo) -> Self {
        Self {
            name: info.name,
            description: info.description,
            unit: info.unit,
            kind: info.kind.name(),
            component: Some(info.component),
            caveat: info.caveat,
            slow: info.slow,
            qualifiers: info.qualifiers.into_iter().map(|q| (q.name, q.description)).collect(),
            ..Self::default()
        }
    }
}

#[pyfunction]
pub(crate) fn components(py: Python<'_>) -> Vec<ComponentFields> {
    let examine = |component: &dyn Component| {
        let refusal = component.check().err();
        let devices = component.devices().into_iter();
        ComponentFields {
            name: component.name().to_owned(),
            description: component.description().to_owned(),
            active: refusal.is_none(),
            reason: refusal.as_ref().map(|error| error.message().to_owned()),
            remedy: refusal.and_then(|error| error.remedy().map(str::to_owned)),
            details: component.details(),
            devices: devices.map(|d| (d.class, d.name, d.id, d.details)).collect(),
        }
    };
    py.detach(|| Registry::global().components().map(examine).collect())
}

#[pyfunction]
pub(crate) fn presets() -> Vec<EventFields> {
    let fields = |preset: &Preset| EventFields {
        name: preset.name.to_owned(),
        description: preset.description.to_owned(),
        unit: preset.unit.to_owned(),
        kind: preset.kind.name(),
        code: Some(preset.code),
        ..EventFields::default()
    };
    Preset::all().iter().map(fields).collect()
}

#[pyfunction]
pub(crate) fn native_events(
    py: Python<'_>,
    component: Option<&str>,
    model: Option<String>,
    expand: bool,
) -> Outcome<Vec<EventFields>> {
    let (registry, mut query) = (Registry::global(), Query::default());
    (query.model, query.expand) = (model, expand);
    let is_here = query.model.is_none();
    let list = || -> Result<_> {
        let mut events = Vec::new();
        let mut add = |name| registry.list(name, &query, |info| events.push(info.into()));
        match component {
            Some(name) => {
                add(name)?;
                if is_here && events.is_empty() {
                    registry.component(name)?.check()?;
                }
            }
            None => {
                let listed = registry.components().filter(|c| !is_here || c.check().is_ok());
                listed.map(Component::name).try_for_each(add)?;
            }
        }
        match &query.model {
            Some(model) if events.is_empty() => Err(Error::new(
                ErrorKind::InvalidInput,
                format!("no events are known for {model:?}"),
            )
            .with_remedy("name a CPU such as zen4 or spr, or an NVIDIA chip such as GH100")),
            _ => Ok(events),
        }
    };
    Ok(py.detach(list)?)
}

#[pyfunction]
pub(crate) fn describe(py: Python<'_>, name: &str, model: Option<String>) -> Outcome<EventFields> {
    let mut options = Options::default();
    options.model = model;
    let event = py.detach(|| Registry::global().describe(name, &options))?;
    let code = Preset::named(&event.info.name).map(|preset| preset.code);
    Ok(EventFields {
        name: name.trim().to_owned(),
        code,
        formula: event.formula,
        ..event.info.into()
    })
}
