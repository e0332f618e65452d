//! The PMUs that the kernel describes in sysfs, and encoding `event=0xc0,umask=1` for them.

use std::sync::Arc;

use super::encoding::{Counters, Encoding, Modes};
use crate::event::name::parse_number;
use crate::host::parse_cpu_list;
use crate::{Error, ErrorKind, Host, Result};

const DEVICES: &str = "/sys/bus/event_source/devices";
const CONFIGS: [&str; 4] = ["config", "config1", "config2", "config3"];

/// One folder of [`DEVICES`].
#[derive(Clone, Debug)]
pub(crate) struct Pmu {
    host: Host,
    pub(crate) name: String,
    pub(crate) type_id: u32,
    pub(crate) counters: Counters,
    /// As in [`Encoding::cpus`].
    pub(crate) cpus: Option<Arc<[u32]>>,
    has_slots: bool,
}

/// The meaning of a list of terms on one PMU.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Encoded {
    pub(crate) config: [u64; 4],
    /// The named event among the terms, as sysfs spells it.
    pub(crate) alias: Option<String>,
    pub(crate) scale: Option<f64>,
    pub(crate) unit: Option<String>,
}

impl Pmu {
    /// The names of all PMUs, which costs less than loading them.
    pub(crate) fn names(host: &Host) -> Vec<String> {
        host.entries(DEVICES)
    }

    pub(crate) fn all(host: &Host) -> Vec<Self> {
        Self::names(host).iter().filter_map(|name| Self::load(host, name)).collect()
    }

    /// The CPU's own PMUs: one, or one for each kind of core.
    pub(crate) fn cores(host: &Host) -> Vec<Self> {
        let names = Self::names(host).into_iter().filter(|name| !name.starts_with("uncore_"));
        let pmus = names.filter_map(|name| Self::load(host, &name));
        pmus.filter(|pmu| matches!(pmu.counters, Counters::Core(_))).collect()
    }

    /// The PMU of this name, in any letter case.
    pub(crate) fn named(host: &Host, name: &str) -> Option<Self> {
        Self::load(host, Self::names(host).iter().find(|known| known.eq_ignore_ascii_case(name))?)
    }

    pub(crate) fn load(host: &Host, name: &str) -> Option<Self> {
        let file = |file: &str| format!("{DEVICES}/{name}/{file}");
        let type_id = host.value(file("type"))?;
        let (counters, cpus) = match (host.cpu_list(file("cpus")), host.cpu_list(file("cpumask"))) {
            (Some(cpus), _) => (Counters::Core(type_id), Some(cpus)),
            _ if name == "cpu" => (Counters::Core(type_id), None),
            (_, Some(mask)) => (Counters::Uncore(type_id), Some(mask)),
            _ if ["software", "tracepoint"].contains(&name) => (Counters::Software, None),
            _ => (Counters::FreeRunning(type_id), None),
        };
        let has_slots =
            matches!(counters, Counters::Core(_)) && host.read(file("events/slots")).is_ok();
        let (host, name) = (host.clone(), name.to_owned());
        Some(Self { host, name, type_id, counters, cpus: cpus.map(Arc::from), has_slots })
    }

    /// One of its files, such as `events/cycles`.
    pub(crate) fn read(&self, file: &str) -> Option<String> {
        self.host.read(format!("{DEVICES}/{}/{file}", self.name)).ok()
    }

    /// The names in its `events` folder.
    pub(crate) fn events(&self) -> Vec<String> {
        let is_event = |name: &String| {
            ![".scale", ".unit", ".per-pkg", ".snapshot"].iter().any(|end| name.ends_with(end))
        };
        self.entries("events").into_iter().filter(is_event).collect()
    }

    /// The names in its `format` folder.
    pub(crate) fn fields(&self) -> Vec<String> {
        self.entries("format")
    }

    fn entries(&self, folder: &str) -> Vec<String> {
        self.host.entries(format!("{DEVICES}/{}/{folder}", self.name))
    }

    pub(crate) fn encoding(&self, config: [u64; 4], modes: Modes) -> Encoding {
        let plain = Encoding::new(self.type_id, 0, modes, self.counters);
        Encoding { config, cpus: self.cpus.clone(), has_slots: self.has_slots, ..plain }
    }

    /// Encodes terms as perf does: an event's name, `field=N`, or `field` for 1. Fields
    /// override the named event's own, wherever they stand.
    pub(crate) fn encode(&self, terms: &str) -> Result<Encoded> {
        let (events, fields) = (self.events(), self.fields());
        let named = |names: &[String], key: &str| {
            names.iter().find(|name| name.eq_ignore_ascii_case(key)).cloned()
        };
        let mut encoded = Encoded::default();
        let mut given = Vec::new();
        for (key, value) in split_terms(terms) {
            match named(&events, key).filter(|_| value.is_none()) {
                Some(_) if encoded.alias.is_some() => {
                    return Err(Error::invalid("two events are named between the slashes")
                        .with_remedy("give each its own pair of slashes"));
                }
                Some(alias) => encoded.alias = Some(alias),
                None => given.push((key, value)),
            }
        }
        let event_file = |end: &str| self.read(&format!("events/{}{end}", encoded.alias.as_ref()?));
        let (definition, scale) = (event_file("").unwrap_or_default(), event_file(".scale"));
        encoded.unit = event_file(".unit");
        if let Some(text) = scale {
            let scale = text.parse().ok().filter(|scale: &f64| scale.is_finite() && *scale > 0.0);
            encoded.scale = Some(scale.ok_or_else(|| self.damaged("scale", &text))?);
        }
        if let Some(alias) = encoded.alias.as_ref().filter(|_| definition.is_empty()) {
            return Err(self.damaged("event", alias));
        }
        if encoded.alias.is_none() && given.is_empty() {
            return Err(Error::invalid("no event is given between the slashes"));
        }
        let is_given = |key: &str| given.iter().any(|(name, _)| name.eq_ignore_ascii_case(key));
        let defined = split_terms(&definition).filter(|(key, _)| !is_given(key));
        for (key, value) in defined.chain(given.iter().copied()) {
            let field = match (
                named(&fields, key),
                CONFIGS.iter().position(|c| c.eq_ignore_ascii_case(key)),
            ) {
                (Some(name), _) => {
                    let text = self.read(&format!("format/{name}")).unwrap_or_default();
                    Field::parse(&text).ok_or_else(|| self.damaged("format", &text))?
                }
                (None, Some(word)) => Field { word, bits: (0..64).collect() },
                (None, None) => return Err(self.unknown_term(key, &events, &fields)),
            };
            let not_a_number = || Error::invalid(format!("{key} needs a number, as in {key}=0x1"));
            let value = value.map_or(Some(1), parse_number).ok_or_else(not_a_number)?;
            if !field.insert(value, &mut encoded.config) {
                let bits = field.bits.len();
                return Err(Error::invalid(format!(
                    "{key}={value:#x} does not fit in {bits} bits"
                )));
            }
        }
        Ok(encoded)
    }

    fn damaged(&self, what: &str, text: &str) -> Error {
        Error::unavailable(format!("sysfs gives {} the unreadable {what} {text:?}", self.name))
    }

    fn unknown_term(&self, key: &str, events: &[String], fields: &[String]) -> Error {
        let known = events.iter().chain(fields).map(String::as_str);
        let error = Error::new(
            ErrorKind::UnknownEvent,
            format!("{} has no event or field {key:?}", self.name),
        );
        match crate::event::name::closest(key, known).join(" or ").as_str() {
            "" => error.with_remedy(format!("its fields are {}", fields.join(", "))),
            closest => error.with_remedy(format!("did you mean {closest}?")),
        }
    }
}

/// Splits `pmu/terms/rest` into its three parts.
pub(crate) fn split_name(name: &str) -> Option<(&str, &str, &str)> {
    let (pmu, rest) = name.split_once('/')?;
    let (terms, rest) = rest.split_once('/')?;
    Some((pmu.trim(), terms, rest.trim()))
}

fn split_terms(terms: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    crate::event::name::split_terms(terms).into_iter().map(crate::event::name::split_setting)
}

/// Where a field's bits go, from its lowest: `config:0-7,32-35`.
#[derive(Debug, PartialEq)]
struct Field {
    word: usize,
    bits: Vec<u32>,
}

impl Field {
    fn parse(text: &str) -> Option<Self> {
        let (word, ranges) = text.split_once(':')?;
        let word = CONFIGS.iter().position(|name| *name == word)?;
        let bits = parse_cpu_list(ranges)?;
        (bits.len() <= 64 && bits.iter().all(|bit| *bit < 64)).then_some(Self { word, bits })
    }

    /// Whether the value fits.
    fn insert(&self, value: u64, config: &mut [u64; 4]) -> bool {
        for (from, to) in self.bits.iter().enumerate() {
            config[self.word] = config[self.word] & !(1 << to) | (value >> from & 1) << to;
        }
        value.checked_shr(self.bits.len() as u32).unwrap_or(0) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn encode(terms: &str) -> Result<Encoded> {
        let files = [
            ("type", "4"),
            ("format/event", "config:0-7,32-35"),
            ("format/umask", "config:8-15"),
            ("format/edge", "config:18"),
            ("format/ldlat", "config1:0-15"),
            ("format/filter", "config3:4-7"),
            ("events/loads", "event=0xcd,umask=0x1,ldlat=3"),
            ("events/loads.scale", "6.103515625e-5"),
            ("events/loads.unit", "MiB"),
            ("events/needy", "event=1,umask=?"),
            ("events/blank", ""),
        ]
        .map(|(file, text)| (format!("sys/bus/event_source/devices/cpu/{file}"), text));
        let root = crate::testing::tree(&files.each_ref().map(|(file, text)| (&**file, *text)));
        Pmu::named(&Host::at(root.path()), "CPU").unwrap().encode(terms)
    }

    #[test]
    fn split_fields_flags_and_later_words_are_encoded() {
        let config = encode("Event=0x1c0, edge, ldlat=30, filter=0xf").unwrap().config;
        assert_eq!(config, [0x1_0004_00c0, 30, 0, 0xf0]);
        assert_eq!(encode("config=0x1234").unwrap().config, [0x1234, 0, 0, 0]);
    }

    #[test]
    fn a_named_event_brings_its_scale_and_yields_to_fields() {
        let encoded = encode("ldlat=30,LOADS").unwrap();
        assert_eq!(encoded.config, [0x1cd, 30, 0, 0]);
        assert_eq!((encoded.scale, encoded.unit.as_deref()), (Some(64.0 / 1048576.0), Some("MiB")));
        assert_eq!(encode("needy,umask=2").unwrap().config[0], 0x201);
    }

    #[test]
    fn mistakes_are_named() {
        for (terms, complaint) in [
            ("umask=0x100", "8 bits"),
            ("event=zz", "needs a number"),
            ("needy", "umask needs a number"),
            ("lods", "did you mean loads"),
            ("loads,needy", "two events"),
            ("", "no event"),
        ] {
            let message = encode(terms).unwrap_err().to_string();
            assert!(message.contains(complaint), "{terms}: {message}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_value_can_be_read_back_from_its_bits(low in 0u32..20, high in 32u32..50, value in 0u64..4096) {
            let field = Field::parse(&format!("config2:{low}-{},{high}-{}", low + 7, high + 3)).unwrap();
            let mut config = [u64::MAX; 4];
            prop_assert!(field.insert(value, &mut config));
            prop_assert_eq!((config[2] >> low & 0xff) | (config[2] >> high & 0xf) << 8, value);
        }

        #[test]
        fn any_accepted_format_takes_any_value(text in "config[0-4]?:[0-9,-]{0,8}", value: u64) {
            if let Some(field) = Field::parse(&text) {
                let fits = 64 - value.leading_zeros() as usize <= field.bits.len();
                prop_assert_eq!(field.insert(value, &mut [0; 4]), fits);
            }
        }
    }

    #[test]
    fn an_alias_with_no_definition_is_not_event_zero() {
        assert!(encode("blank").is_err_and(|error| error.message().contains("unreadable event")));
    }
}
