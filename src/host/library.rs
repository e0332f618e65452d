//! Finding and loading a vendor's library at run time.

use std::path::{Path, PathBuf};

pub(crate) use super::sys::Library;
use super::{Host, natural_order, sys};
use crate::{Error, Result};

/// Toolkits keep copies of the driver's libraries here, which link but cannot run.
const STUBS: &str = "stubs";
/// These copies run only on some older drivers. On the loader's path they are the program's choice.
const FORWARD_COMPATIBILITY: &str = "compat";

/// One step of a [`Search`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place<'a> {
    /// The file that this variable names. If it is set, nothing else is tried.
    NamedBy(&'a str),
    /// A copy that the process has loaded already.
    Loaded,
    /// These subfolders (glob patterns) of the folder that the variable names.
    Under(&'a str, &'a [&'a str]),
    /// These subfolders of a folder that the caller has worked out.
    In(&'a Path, &'a [&'a str]),
    /// `LD_LIBRARY_PATH`, then wherever else the dynamic loader looks.
    Loader,
    /// These subfolders of the folders that match an absolute glob pattern, newest version first.
    Usual(&'a str, &'a [&'a str]),
}

/// A library to look for, and where, in order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Search<'a> {
    /// File names, best first. The part before `.so` of the first also identifies a loaded copy.
    pub(crate) names: &'a [&'a str],
    pub(crate) places: &'a [Place<'a>],
    /// Whether libraries loaded later may bind to its symbols.
    pub(crate) global: bool,
}

impl Search<'_> {
    /// Loads the first copy found. The error lists every place tried; the caller adds the cure.
    pub(crate) fn load(&self, host: &Host) -> Result<Library> {
        self.load_usable(host, &|_| Ok(()))
    }

    /// As [`load`](Self::load), but goes on past each copy that `check` refuses, unless the user
    /// named it. A refused copy is unloaded, since the loader would give it to anyone who asks for
    /// its soname later. So `check` must call nothing in it.
    pub(crate) fn load_usable(
        &self,
        host: &Host,
        check: &dyn Fn(&Library) -> Result<()>,
    ) -> Result<Library> {
        self.search(host, &|file| self.open(file), check)
    }

    /// As [`load`](Self::load), for a library that finds its data by the path that loaded it.
    pub(crate) fn load_by_real_path(&self, host: &Host) -> Result<Library> {
        let open = |file: &Path| {
            // A bare name is for the loader to look up.
            let real = file.to_string_lossy().contains('/').then(|| file.canonicalize().ok());
            self.open(real.flatten().as_deref().unwrap_or(file))
        };
        self.search(host, &open, &|_| Ok(()))
    }

    fn search(
        &self,
        host: &Host,
        open: &dyn Fn(&Path) -> Result<Library, String>,
        check: &dyn Fn(&Library) -> Result<()>,
    ) -> Result<Library> {
        let (mut tried, mut refused) = (Vec::new(), Vec::new());
        for place in self.places {
            let files = match *place {
                Place::NamedBy(variable) => match host.var_path(variable) {
                    Some(file) => {
                        return open(&file).map_err(|cause| {
                            Error::unavailable(format!("{variable} cannot be loaded: {cause}"))
                        });
                    }
                    None => continue,
                },
                Place::Loaded => self.loaded_copies(host),
                Place::Under(variable, subfolders) => {
                    let Some(root) = host.var_path(variable) else {
                        tried.push(format!("${variable} (not set)"));
                        continue;
                    };
                    tried.push(format!("${variable} ({})", root.display()));
                    self.files_under(&escaped(&root), subfolders)
                }
                Place::In(root, subfolders) => {
                    tried.push(root.display().to_string());
                    self.files_under(&escaped(root), subfolders)
                }
                Place::Loader => {
                    tried.push("the loader's path".to_owned());
                    self.on_loader_path(host)
                }
                Place::Usual(pattern, subfolders) => {
                    tried.push(pattern.to_owned());
                    let root = escaped(&host.path("/"));
                    self.files_under(
                        &format!("{}{pattern}", root.trim_end_matches('/')),
                        subfolders,
                    )
                }
            };
            for file in files {
                match open(&file) {
                    Ok(library) => {
                        let Err(why) = check(&library) else { return Ok(library) };
                        debug!("pass over {}: {why}", file.display());
                        let why = why.message().to_owned();
                        refused.extend((!refused.contains(&why)).then_some(why));
                        library.close();
                    }
                    // A bare name that the loader does not find is no news.
                    Err(cause)
                        if cause.starts_with(&format!("{}: cannot open", file.display())) => {}
                    Err(cause) => tried.push(format!("[{cause}]")),
                }
            }
        }
        let (stem, tried) = (self.stem(), tried.join(", "));
        Err(Error::unavailable(if refused.is_empty() {
            format!("{stem}.so not found; tried {tried}")
        } else {
            format!("{}; no other {stem}.so was found; tried {tried}", refused.join("; "))
        }))
    }

    /// The first copy that the process has loaded, if any.
    pub(crate) fn loaded_copy(&self, host: &Host) -> Option<PathBuf> {
        self.loaded_copies(host).into_iter().next()
    }

    /// Wheels may put a hash after the stem.
    fn loaded_copies(&self, host: &Host) -> Vec<PathBuf> {
        let is_ours = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let Some((stem, _)) = name.split_once(".so") else { return false };
            let is_hash =
                |text: &str| text.len() == 8 && text.bytes().all(|b| b.is_ascii_hexdigit());
            stem.strip_prefix(self.stem())
                .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_hash))
        };
        host.is_system().then(sys::loaded_objects).into_iter().flatten().filter(is_ours).collect()
    }

    fn stem(&self) -> &str {
        self.names.first().and_then(|name| name.split(".so").next()).unwrap_or_default()
    }

    fn files_in(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        self.names.iter().map(|name| folder.join(name)).filter(|file| {
            let is_there = file.is_file();
            if !is_there {
                debug!("look for {}: not there", file.display());
            }
            is_there
        })
    }

    fn files_under(&self, root_pattern: &str, subfolders: &[&str]) -> Vec<PathBuf> {
        let folders = newest_first(root_pattern).into_iter().flat_map(|root| {
            subfolders
                .iter()
                .flat_map(move |sub| newest_first(&format!("{}/{sub}", escaped(&root))))
        });
        let folders: Vec<_> = folders
            .filter(|it| !it.ends_with(STUBS) && !it.ends_with(FORWARD_COMPATIBILITY))
            .collect();
        folders.iter().flat_map(|folder| self.files_in(folder)).collect()
    }

    fn on_loader_path(&self, host: &Host) -> Vec<PathBuf> {
        let path = host.var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let (decoys, folders): (Vec<_>, Vec<_>) = std::env::split_paths(&path)
            .filter(|folder| !folder.as_os_str().is_empty())
            .partition(|folder| folder.ends_with(STUBS));
        let mut files: Vec<_> = folders.iter().flat_map(|folder| self.files_in(folder)).collect();
        for name in self.names.iter().filter(|_| host.is_system()) {
            if decoys.iter().any(|folder| folder.join(name).exists()) {
                // The loader would take the decoy, so look where it would have looked next.
                let system = ["/usr/lib64", "/usr/lib/*-linux-gnu", "/usr/lib"];
                files.extend(system.iter().flat_map(|at| newest_first(&format!("{at}/{name}"))));
            } else {
                files.push(name.into());
            }
        }
        files
    }

    fn open(&self, file: &Path) -> Result<Library, String> {
        let scope = if self.global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
        let library = sys::open(file, libc::RTLD_NOW | scope)
            .inspect(|it| debug!("dlopen {}: loaded {}", file.display(), it.path().display()))
            .inspect_err(|cause| debug!("dlopen {}: {cause}", file.display()))
            .map_err(|cause| cause.to_string())?;
        let path = library.path();
        if path.parent().is_some_and(|folder| folder.ends_with(STUBS)) {
            let refusal = format!("{} is a stub", path.display());
            library.close();
            return Err(refusal);
        }
        Ok(library)
    }
}

/// The copy that the program has loaded, if any.
pub(crate) fn already_loaded(names: &[&str]) -> Option<Library> {
    Search { names, places: &[Place::Loaded], global: false }.load(&Host::system()).ok()
}

/// The file that a variable names, which the caller knows to be set.
pub(crate) fn load_named_by(host: &Host, variable: &str) -> Result<Library> {
    Search { names: &[], places: &[Place::NamedBy(variable)], global: false }.load(host)
}

fn escaped(path: &Path) -> String {
    glob::Pattern::escape(&path.to_string_lossy())
}

fn newest_first(pattern: &str) -> Vec<PathBuf> {
    let mut matches: Vec<_> = if pattern.contains(['*', '?', '[']) {
        glob::glob(pattern).into_iter().flatten().flatten().collect()
    } else {
        // `glob` would look at each folder on the way.
        let path: PathBuf = Path::new(pattern).components().collect();
        path.exists().then_some(path).into_iter().collect()
    };
    debug!("look for {pattern}: {} found", matches.len());
    matches.sort_by_cached_key(|path| std::cmp::Reverse(natural_order(&path.to_string_lossy())));
    matches
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[&str] = &["libvendor.so.2", "libvendor.so.1"];

    #[test]
    fn the_newest_toolkit_comes_first_and_stubs_are_left_out() {
        let root = crate::testing::tree(&[
            ("opt/kit-9/lib/libvendor.so.1", ""),
            ("opt/kit-12/lib/libvendor.so.2", ""),
            ("opt/kit-12/stubs/libvendor.so.2", ""),
        ]);
        let search = Search { names: NAMES, places: &[], global: false };
        let files = search.files_under(&format!("{}/opt/kit-*", root.path().display()), &["*"]);
        let expected = ["opt/kit-12/lib/libvendor.so.2", "opt/kit-9/lib/libvendor.so.1"];
        assert_eq!(files, expected.map(|file| root.path().join(file)));
    }

    #[test]
    fn a_failed_search_lists_every_place_and_each_broken_copy() {
        let root = crate::testing::tree(&[("opt/kit/lib/libvendor.so.1", "not a library")]);
        let places = &[
            Place::Under("KIT_ROOT", &["lib"]),
            Place::Loader,
            Place::Usual("/opt/kit*", &["lib"]),
        ];
        let search = Search { names: NAMES, places, global: false };
        let message = search.load(&Host::at(root.path())).unwrap_err().to_string();
        for part in ["$KIT_ROOT (not set)", "loader's path", "/opt/kit*", "lib/libvendor.so.1"] {
            assert!(message.contains(part), "{message}");
        }
    }

    #[test]
    fn a_loaded_copy_wins_unless_the_user_names_a_file() {
        let places = &[Place::NamedBy("MY_LIBC"), Place::Loaded];
        let search = Search { names: &["libc.so.999"], places, global: false };
        assert!(search.load(&Host::system()).unwrap().path().ends_with("libc.so.6"));
        let named = Host::system().with_var("MY_LIBC", "/nowhere/libc.so");
        assert!(search.load(&named).unwrap_err().message().contains("MY_LIBC"));
    }

    #[test]
    fn a_forward_compatible_driver_is_taken_only_from_the_loaders_path() {
        let root = crate::testing::tree(&[("kit/compat/libvendor.so.1", "")]);
        let (search, folder) =
            (Search { names: NAMES, places: &[], global: false }, root.path().join("kit/compat"));
        let host = Host::at(root.path()).with_var("LD_LIBRARY_PATH", &folder);
        assert_eq!(search.on_loader_path(&host), [folder.join("libvendor.so.1")]);
        assert!(search.files_under(&format!("{}/kit", root.path().display()), &["*"]).is_empty());
    }
}
