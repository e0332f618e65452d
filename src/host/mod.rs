//! The machine as components see it: its `/sys` and `/proc`, its environment and its libraries.

pub(crate) mod cpu_id;
pub(crate) mod cpuinfo;
pub(crate) mod descriptor;
pub(crate) mod identity;
pub(crate) mod io_accounting;
pub(crate) mod library;
pub(crate) mod process;
pub(crate) mod role;
pub(crate) mod signals;
mod slow_path;
pub(crate) mod stderr;
#[allow(unsafe_code)]
pub(crate) mod sys;
pub(crate) mod threads;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use slow_path::slow_path;
pub use sys::{SavedErrno, Uncancellable};

/// The kernel itself is built for at most 8,192 CPUs.
const MAX_CPU: u32 = 65_535;

/// Where components look for files, variables and libraries.
///
/// The library uses [`Host::system`]. Tests can describe another machine with [`Host::at`].
#[derive(Clone, Debug)]
pub struct Host {
    root: Option<PathBuf>,
    variables: BTreeMap<String, OsString>,
}

impl Host {
    /// This machine, with this process's environment.
    pub fn system() -> Self {
        Self { root: None, variables: BTreeMap::new() }
    }

    /// A machine whose `/sys`, `/proc` and libraries lie under `root`, with an empty environment.
    /// System calls still go to the running kernel.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: Some(root.into()), variables: BTreeMap::new() }
    }

    /// Sets a variable for the components alone, leaving the process's environment as it is.
    #[must_use]
    pub fn with_var(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub(crate) fn is_system(&self) -> bool {
        self.root.is_none()
    }

    /// A variable as it is set, even if to nothing.
    pub(crate) fn var_os(&self, name: &str) -> Option<OsString> {
        let inherited = || self.is_system().then(|| std::env::var_os(name)).flatten();
        self.variables.get(name).cloned().or_else(inherited)
    }

    /// A variable that names a file or folder; an empty one counts as unset.
    pub(crate) fn var_path(&self, name: &str) -> Option<PathBuf> {
        self.var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// The first of these variables that is set to more than white space, trimmed.
    pub(crate) fn var_text(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| self.var_os(name));
        values.map(|value| value.to_string_lossy().trim().to_owned()).find(|text| !text.is_empty())
    }

    /// Whether the first of these variables that is set says anything but no.
    pub(crate) fn var_is_on(&self, names: &[&str]) -> bool {
        let is_no =
            |text: &str| ["0", "no", "false", "off"].iter().any(|no| text.eq_ignore_ascii_case(no));
        self.var_text(names).is_some_and(|text| !is_no(&text))
    }

    /// Where the absolute `path` of the described machine really lies.
    pub(crate) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match &self.root {
            Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// A small text file, trimmed.
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> std::io::Result<String> {
        let path = self.path(path);
        let text = io_accounting::as_ours(|| std::fs::read(&path));
        // Names and paths in `/proc` are any bytes.
        let text = text.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        match &text {
            Ok(text) => debug!("read {}: {text:.200}", path.display()),
            Err(cause) => debug!("read {}: {cause}", path.display()),
        }
        text
    }

    /// A file that holds one value.
    pub(crate) fn value<T: std::str::FromStr>(&self, path: impl AsRef<Path>) -> Option<T> {
        self.read(path).ok()?.parse().ok()
    }

    /// The names in a folder, with numbers in numeric order. Empty if it cannot be read.
    pub(crate) fn entries(&self, path: impl AsRef<Path>) -> Vec<String> {
        let path = self.path(path);
        let listing = std::fs::read_dir(&path)
            .inspect(|_| debug!("list {}", path.display()))
            .inspect_err(|cause| debug!("list {}: {cause}", path.display()));
        let listing = listing.into_iter().flatten().flatten();
        let mut names: Vec<_> =
            listing.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort_by_cached_key(|name| natural_order(name));
        names
    }

    /// A file in the kernel's list format, such as `0-3,8`.
    pub(crate) fn cpu_list(&self, path: impl AsRef<Path>) -> Option<Vec<u32>> {
        parse_cpu_list(&self.read(path).ok()?)
    }

    pub(crate) fn online_cpus(&self) -> crate::Result<Vec<u32>> {
        const FILE: &str = "/sys/devices/system/cpu/online";
        let text = self
            .read(FILE)
            .map_err(|cause| crate::Error::system(format!("cannot read {FILE}"), &cause))?;
        parse_cpu_list(&text)
            .ok_or_else(|| crate::Error::invalid(format!("{FILE} holds no list of CPUs")))
    }
}

/// A sort key under which `cuda-9` comes before `cuda-12`.
pub(crate) fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

pub(crate) fn parse_cpu_list(text: &str) -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in text.split(',').map(str::trim).filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        if first > last || last > MAX_CPU || cpus.len() > MAX_CPU as usize {
            return None;
        }
        cpus.extend(first..=last);
    }
    Some(cpus)
}

/// Ascending numbers as the kernel writes those of CPUs: `0` and `4-7`.
pub(crate) fn ranges(sorted: &[u32]) -> impl Iterator<Item = String> {
    sorted.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    })
}

/// This clock runs while the machine is suspended.
pub(crate) fn since_boot() -> std::time::Duration {
    nix::time::ClockId::CLOCK_BOOTTIME.now().map(Into::into).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn cpu_lists_expand_and_bad_ones_are_refused() {
        assert_eq!(parse_cpu_list("0-2,8\n"), Some(vec![0, 1, 2, 8]));
        assert_eq!(parse_cpu_list(""), Some(vec![]));
        for bad in ["3-1", "0-4000000000", "x", "1-"] {
            assert_eq!(parse_cpu_list(bad), None, "{bad}");
        }
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        assert!(natural_order("cuda-9.2") < natural_order("cuda-12.1"));
        assert!(natural_order("imc_2") < natural_order("imc_10"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_written_cpu_list_reads_back(ranges in prop::collection::vec((0u32..500, 0u32..9), 0..6)) {
            let text: Vec<_> = ranges.iter().map(|(at, more)| format!("{at}-{}", at + more)).collect();
            let cpus: Vec<_> = ranges.iter().flat_map(|&(at, more)| at..=at + more).collect();
            prop_assert_eq!(parse_cpu_list(&text.join(",")), Some(cpus));
        }
    }

    #[test]
    fn a_byte_that_is_no_text_spoils_only_itself() {
        let root = crate::testing::tree(&[]);
        std::fs::write(root.path().join("maps"), b"/l\xe9.so\n/libpython.so\n").unwrap();
        assert!(Host::at(root.path()).read("/maps").unwrap().ends_with("/libpython.so"));
    }
}
