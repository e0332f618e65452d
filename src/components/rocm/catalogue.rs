//! The counters of one GPU: the SDK's, and the classic names that it has dropped on newer GPUs.

use std::collections::{BTreeMap, HashMap};

use super::growth::{self, Growth, Operand};
use crate::amd::sdk::sys::{CounterInfo, Dimension, Id};
use crate::event::name::strip_prefix;
use crate::{Error, Kind, Result};

const WAVES: &str = "SQ_WAVES";

/// Name, description, and the counter that is divided by the wavefronts. We do the dividing even
/// where the SDK could, so that these sets can share a GPU and need no restart.
const PER_WAVEFRONT: [(&str, &str, &str); 3] = [
    ("VALUInsts", "Vector ALU instructions per wavefront", "SQ_INSTS_VALU"),
    ("SALUInsts", "Scalar ALU instructions per wavefront", "SQ_INSTS_SALU"),
    ("SFetchInsts", "Scalar memory instructions per wavefront", "SQ_INSTS_SMEM"),
];
const WAVEFRONTS: &str = "Wavefronts";
const IN_KIB: [&str; 4] = ["FETCH_SIZE", "WRITE_SIZE", "FetchSize", "WriteSize"];
const BLOCKS: [&str; 12] =
    ["SQ_", "SQC_", "SPI_", "TA_", "TD_", "TCP_", "TCC_", "TCA_", "GL2C_", "GRBM_", "CPC_", "CPF_"];

/// Whether a name is AMD's, as far as can be told without the SDK.
pub(super) fn is_well_known(name: &str) -> bool {
    let mut named = PER_WAVEFRONT.iter().map(|(name, ..)| name).chain(&IN_KIB).chain(&[WAVEFRONTS]);
    named.any(|known| known.eq_ignore_ascii_case(name))
        || BLOCKS.iter().any(|block| strip_prefix(name, block).is_some())
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) kind: Kind,
    pub(super) counter: Id,
    /// What the counter is divided by, for a ratio that we compute.
    pub(super) divisor: Option<Id>,
    pub(super) dimensions: Vec<Dimension>,
}

impl Entry {
    pub(super) fn unit(&self) -> &'static str {
        if IN_KIB.contains(&&*self.name) { "KiB" } else { "" }
    }
}

/// By name in upper case. Some names differ in case alone, such as `LdsBankConflict` and
/// `LDSBankConflict`, and mean different things.
pub(super) struct Catalogue(BTreeMap<String, Vec<Entry>>);

impl Catalogue {
    /// It is an error for a GPU to have no counters.
    pub(super) fn new(counters: Result<Vec<CounterInfo>>) -> Result<Self> {
        let unsupported = |cause: &str| {
            Error::unavailable(cause).with_remedy("use a ROCm release that supports this GPU")
        };
        let counters = counters.map_err(|error| unsupported(error.message()))?;
        let by_name: HashMap<_, _> =
            counters.iter().map(|counter| (&*counter.name, counter)).collect();
        let mut entries: BTreeMap<_, _> =
            counters.iter().map(|c| (&*c.name, from_sdk(c, &by_name))).collect();
        if let Some(waves) = by_name.get(WAVES) {
            let classic = |name: &str, description: &str, counter, divisor: Option<Id>| Entry {
                name: name.to_owned(),
                description: description.to_owned(),
                kind: divisor.map_or(Kind::Counter, |_| Kind::Ratio),
                counter,
                divisor,
                dimensions: Vec::new(),
            };
            entries.insert(WAVEFRONTS, classic(WAVEFRONTS, "Wavefronts launched", waves.id, None));
            for (name, description, dividend) in PER_WAVEFRONT {
                let entry = |dividend: &&CounterInfo| {
                    (name, classic(name, description, dividend.id, Some(waves.id)))
                };
                entries.extend(by_name.get(dividend).map(entry));
            }
        }
        let mut catalogue = BTreeMap::<_, Vec<_>>::new();
        for entry in entries.into_values() {
            catalogue.entry(entry.name.to_ascii_uppercase()).or_default().push(entry);
        }
        if catalogue.is_empty() {
            return Err(unsupported("rocprofiler-sdk defines no counters for it"));
        }
        Ok(Self(catalogue))
    }

    /// The entry spelt exactly so, or else all that match in another letter case.
    pub(super) fn get(&self, name: &str) -> Option<&[Entry]> {
        let alike = self.0.get(&name.to_ascii_uppercase())?;
        Some(alike.iter().find(|entry| entry.name == name).map_or(alike, std::slice::from_ref))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flatten()
    }
}

fn from_sdk(counter: &CounterInfo, by_name: &HashMap<&str, &CounterInfo>) -> Entry {
    let operand = |name: &str| match by_name.get(name) {
        None => Operand::Known(Growth::Other),
        Some(counter) if counter.is_constant => Operand::Known(Growth::Constant),
        Some(counter) if counter.formula.is_empty() => Operand::Known(Growth::Linear),
        Some(counter) => Operand::Formula(&counter.formula),
    };
    let kind = match growth::of(&counter.name, &operand) {
        Growth::Constant => Kind::Gauge,
        Growth::Linear => Kind::Counter,
        Growth::Other => Kind::Ratio,
    };
    let description = match &*counter.formula {
        "" => counter.description.clone(),
        formula => format!("{} [= {formula}]", counter.description),
    };
    let dimensions = counter.dimensions.clone();
    Entry {
        name: counter.name.clone(),
        description,
        kind,
        counter: counter.id,
        divisor: None,
        dimensions,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_only_in_case_stay_apart() {
        let counter = |name: &str| CounterInfo {
            id: Id::default(),
            name: name.into(),
            description: String::new(),
            formula: String::new(),
            is_constant: false,
            dimensions: Vec::new(),
        };
        let catalogue =
            Catalogue::new(Ok(vec![counter("LdsConflict"), counter("LDSConflict")])).unwrap();
        let found = |name| {
            catalogue.get(name).unwrap().iter().map(|entry| &*entry.name).collect::<Vec<_>>()
        };
        assert_eq!(found("LdsConflict"), ["LdsConflict"]);
        assert_eq!(found("ldsconflict"), ["LDSConflict", "LdsConflict"]);
    }
}
