//! The first CPU's entry in `/proc/cpuinfo`.

use std::io::{BufRead, BufReader};

use super::Host;

/// Empty if the file cannot be read.
pub(crate) struct Cpuinfo(Vec<String>);

impl Cpuinfo {
    /// Reads no further than the first CPU, because the kernel writes each one's text on demand.
    pub(crate) fn first(host: &Host) -> Self {
        let file = std::fs::File::open(host.path("/proc/cpuinfo"));
        let lines = file.into_iter().flat_map(|file| BufReader::with_capacity(1024, file).lines());
        Self(lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect())
    }

    pub(crate) fn field(&self, wanted: &str) -> Option<&str> {
        let mut pairs = self.0.iter().filter_map(|line| line.split_once(':'));
        pairs.find(|(key, _)| key.trim() == wanted).map(|(_, value)| value.trim())
    }
}
