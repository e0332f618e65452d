//! What code each sampled process has at which address.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use crate::drivers::perf::sampling::Mapping;
use crate::symbols::{Binary, Unwinder};

/// An address that means the same in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    /// A position among the libraries.
    pub(super) library: u32,
    /// As the library's symbols have it, or 0 if it has none.
    pub(super) address: u64,
}

pub(super) const KERNEL: u32 = 0;
/// Code in no mapping that we know of.
pub(super) const UNKNOWN: Place = Place { library: 1, address: 0 };
/// Stands for the callers that could not be found.
pub(super) const TRUNCATED: Place = Place { library: 2, address: 0 };
const SPECIAL_NAMES: [&str; 3] = ["[kernel]", "[unknown]", "[truncated]"];

/// How long a process's mappings are trusted after they were read from `/proc`.
const REREAD_AFTER_NS: u64 = 200_000_000;

/// A program, a library, or memory with no file.
pub(super) struct Library {
    pub(super) name: String,
    pub(super) binary: Option<Binary>,
    /// The path, the build id and the inode, until its first sample.
    unopened: Option<(OsString, Vec<u8>, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Area {
    end: u64,
    offset: u64,
    library: u32,
}

#[derive(Default)]
struct Process {
    /// By their starts. A forked child shares its parent's until either changes.
    areas: Arc<BTreeMap<u64, Area>>,
    threads: HashSet<u32>,
    next_reread_ns: u64,
}

pub(super) struct Processes {
    by_pid: HashMap<u32, Process>,
    pub(super) libraries: Vec<Library>,
    by_identity: HashMap<(OsString, Vec<u8>, u64), u32>,
}

impl Processes {
    pub(super) fn new() -> Self {
        let special = |name: &str| Library { name: name.to_owned(), binary: None, unopened: None };
        let libraries = SPECIAL_NAMES.map(special).into();
        Self { by_pid: HashMap::new(), libraries, by_identity: HashMap::new() }
    }

    pub(super) fn map(&mut self, pid: u32, mapping: Mapping) {
        let Mapping { addresses, offset, path, build_id, inode } = mapping;
        let library = *self.by_identity.entry((path, build_id, inode)).or_insert_with_key(|key| {
            let unopened = Some(key.clone());
            self.libraries.push(Library { name: short_name(&key.0), binary: None, unopened });
            self.libraries.len() as u32 - 1
        });
        let areas = Arc::make_mut(&mut self.by_pid.entry(pid).or_default().areas);
        overlay(areas, addresses.start, Area { end: addresses.end, offset, library });
    }

    pub(super) fn exec(&mut self, pid: u32) {
        self.by_pid.insert(pid, Process { threads: [pid].into(), ..Process::default() });
    }

    pub(super) fn fork(&mut self, pid: u32, tid: u32, parent: u32) {
        if pid != parent {
            let areas = self.by_pid.get(&parent).map(|it| it.areas.clone()).unwrap_or_default();
            self.by_pid.insert(pid, Process { areas, ..Process::default() });
        }
        if let Some(process) = self.by_pid.get_mut(&pid) {
            process.threads.insert(tid);
        }
    }

    pub(super) fn exit(&mut self, pid: u32, tid: u32) {
        let Some(process) = self.by_pid.get_mut(&pid) else { return };
        if process.threads.remove(&tid) && process.threads.is_empty() {
            self.by_pid.remove(&pid);
        }
    }

    /// For a process that was running before sampling began, or whose records were lost.
    pub(super) fn read_from_proc(&mut self, pid: u32, now_ns: u64) {
        if self.by_pid.get(&pid).is_some_and(|process| now_ns < process.next_reread_ns) {
            return;
        }
        let mappings = mappings_of(&pid.to_string());
        if mappings.is_empty() {
            return;
        }
        for mapping in mappings {
            // The kernel's own records have build ids, and so are better.
            if self.area(pid, mapping.addresses.end - 1).is_none() {
                self.map(pid, mapping);
            }
        }
        let process = self.by_pid.entry(pid).or_default();
        process.next_reread_ns = now_ns + REREAD_AFTER_NS;
        process.threads.extend(crate::host::process::threads_of::<u32>(pid));
    }

    pub(super) fn is_code(&self, pid: u32, address: u64) -> bool {
        self.area(pid, address).is_some()
    }

    fn area(&self, pid: u32, address: u64) -> Option<(u64, Area)> {
        let (start, area) = self.by_pid.get(&pid)?.areas.range(..=address).next_back()?;
        (address < area.end).then_some((*start, *area))
    }

    /// A library is opened when it is first met, and `unwinder` then gets its tables.
    pub(super) fn place(
        &mut self,
        pid: u32,
        address: u64,
        unwinder: Option<&mut Unwinder>,
    ) -> Option<Place> {
        let (start, Area { offset, library: number, .. }) = self.area(pid, address)?;
        let library = &mut self.libraries[number as usize];
        if let Some((path, build_id, inode)) = library.unopened.take() {
            library.binary = open(pid, path, &build_id, inode);
            if let Some((unwinder, binary)) = unwinder.zip(library.binary.as_mut()) {
                unwinder.add(number, binary);
            }
        }
        let in_file = offset.wrapping_add(address - start);
        let address = library.binary.as_ref().and_then(|binary| binary.address_of(in_file));
        Some(Place { library: number, address: address.unwrap_or(0) })
    }
}

fn open(pid: u32, path: OsString, build_id: &[u8], inode: u64) -> Option<Binary> {
    if path == "[vdso]" {
        return Binary::vdso(mappings_of("self").into_iter().find(|it| it.path == path)?.addresses);
    }
    Binary::of_process(pid, Path::new(&path), build_id, inode)
}

fn short_name(path: &OsString) -> String {
    let path = path.to_string_lossy();
    match path.trim_end_matches(" (deleted)") {
        "" | "//anon" => "[anonymous]".to_owned(),
        path => path.rsplit('/').next().unwrap_or(path).to_owned(),
    }
}

/// A new mapping replaces what lay there, of which either end may be left.
fn overlay(areas: &mut BTreeMap<u64, Area>, start: u64, new: Area) {
    let below = areas.range(..new.end).rev().take_while(|(_, old)| old.end > start);
    for (old_start, old) in below.map(|(start, old)| (*start, *old)).collect::<Vec<_>>() {
        areas.remove(&old_start);
        if old_start < start {
            areas.insert(old_start, Area { end: start, ..old });
        }
        if old.end > new.end {
            areas.insert(
                new.end,
                Area { offset: old.offset.wrapping_add(new.end - old_start), ..old },
            );
        }
    }
    areas.insert(start, new);
}

fn mappings_of(process: &str) -> Vec<Mapping> {
    let list = std::fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    String::from_utf8_lossy(&list).lines().filter_map(executable_mapping).collect()
}

fn executable_mapping(line: &str) -> Option<Mapping> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let [span, access, offset, _, inode, path] = fields[..] else { return None };
    let (start, end) = span.split_once('-').filter(|_| access.contains('x'))?;
    Some(Mapping {
        addresses: hex(start)?..hex(end)?,
        offset: hex(offset)?,
        path: path.trim_start().into(),
        build_id: Vec::new(),
        inode: inode.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn each_address_belongs_to_the_last_mapping_over_it(
            spans in prop::collection::vec((0u64..40, 1u64..20), 1..10),
        ) {
            let (mut areas, mut expected) = (BTreeMap::new(), [None; 60]);
            for ((start, length), library) in spans.into_iter().zip(0..) {
                overlay(&mut areas, start, Area { end: start + length, offset: 100, library });
                (0..length).for_each(|at| expected[(start + at) as usize] = Some((library, 100 + at)));
            }
            let mut found = [None; 60];
            for (start, area) in areas {
                for at in start..area.end {
                    let earlier = found[at as usize].replace((area.library, area.offset + at - start));
                    prop_assert_eq!(earlier, None);
                }
            }
            prop_assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_path_in_proc_may_have_spaces() {
        let line = "7f00-7f80 r-xp 00002000 fe:00 42     /my libs/liba.so (deleted)";
        let mapping = executable_mapping(line).unwrap();
        assert_eq!((mapping.addresses, mapping.offset), (0x7f00..0x7f80, 0x2000));
        assert_eq!(short_name(&mapping.path), "liba.so");
        assert!(executable_mapping(&line.replace("r-xp", "rw-p")).is_none());
    }
}
