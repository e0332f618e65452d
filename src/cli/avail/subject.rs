//! What a listing is about: this machine, or a CPU or GPU that need not be here.

use crate::Error;
use crate::cli::shell::Failure;
use crate::component::{Component, Options};
use crate::presets::tables::Table;

#[derive(clap::Args)]
pub(super) struct SubjectFlags {
    /// Show what is defined for another CPU, such as zen4, spr or neoverse-v2
    #[arg(long, value_name = "MODEL", conflicts_with = "chip")]
    cpu: Option<String>,
    /// Show what is defined for a GPU that need not be here, such as GH100 or A100
    #[arg(long, value_name = "NAME")]
    chip: Option<String>,
}

pub(super) enum Subject {
    Here,
    Cpu(&'static Table),
    Chip(String),
}

impl SubjectFlags {
    pub(super) fn subject(&self) -> Result<Subject, Failure> {
        match (&self.cpu, &self.chip) {
            (Some(model), _) => Table::find(model)
                .map(Subject::Cpu)
                .map_err(|error| Failure::Usage(error.to_string())),
            (_, Some(chip)) => Ok(Subject::Chip(chip.trim().to_uppercase())),
            _ => Ok(Subject::Here),
        }
    }
}

impl Subject {
    pub(super) fn is_here(&self) -> bool {
        matches!(self, Self::Here)
    }

    pub(super) fn model(&self) -> Option<String> {
        match self {
            Self::Here => None,
            Self::Cpu(table) => Some(table.name.to_owned()),
            Self::Chip(chip) => Some(chip.clone()),
        }
    }

    pub(super) fn options(&self) -> Options {
        Options { model: self.model(), ..Options::default() }
    }

    /// Whether a GPU's events, or else the others, belong in the listing.
    pub(super) fn covers(&self, of_gpu: bool) -> bool {
        self.is_here() || of_gpu == matches!(self, Self::Chip(_))
    }

    /// The error for a model of which nothing was found.
    pub(super) fn unknown(&self) -> Error {
        let model = self.model().unwrap_or_default();
        let error = Error::invalid(format!("no events are known for {model:?}"));
        match self {
            Self::Chip(_) => error.with_remedy("name an NVIDIA chip or product: GH100, A100"),
            _ => error,
        }
    }
}

pub(super) fn is_gpu(component: &dyn Component) -> bool {
    component.gpu_vendor().is_some()
}
