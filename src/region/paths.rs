//! One thread's view of the tree of paths, which it can search without a lock.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::session::{Ledger, Session, Trouble};
use super::tally::thread::{Tally, width};
use super::tally::{MAX_PATHS, Node};
use super::{lock, sys};

/// A path that this thread has used, by its position in [`Paths`].
pub(super) type Place = usize;

pub(super) const ROOT: Place = 0;
/// Stands for the paths that did not fit in the tree. Nothing under it is recorded.
pub(super) const VOID: Place = 1;

#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) node: &'static Node,
    pub(super) tally: &'static Tally,
    parent: Place,
    /// The path that began next, the last time that this one began, and that it ended.
    followers: [Place; 2],
}

pub(super) struct Paths {
    session: &'static Session,
    paths: Vec<Path>,
    by_parent: HashMap<(Place, &'static str), Place>,
    ledger: Ledger,
    /// The path that last began or ended, and whether it ended.
    latest: (Place, bool),
}

impl Paths {
    pub(super) fn new(session: &'static Session) -> Self {
        let ledger = lock(&session.spare_ledgers).pop().unwrap_or_default();
        let mut paths = Self {
            session,
            paths: Vec::new(),
            by_parent: HashMap::new(),
            ledger,
            latest: (ROOT, false),
        };
        for _ in [ROOT, VOID] {
            paths.add(Place::MAX, session.tree.root);
        }
        paths
    }

    /// Programs repeat themselves, so one comparison of names mostly finds it.
    #[inline(always)]
    pub(super) fn enter(&mut self, parent: Place, name: &str) -> Place {
        let (latest, has_ended) = self.latest;
        let mut place = self.paths[latest].followers[usize::from(has_ended)];
        let guess = &self.paths[place];
        if guess.parent != parent || guess.node.name != name {
            place = self.child(parent, name);
            self.paths[latest].followers[usize::from(has_ended)] = place;
        }
        self.latest = (place, false);
        place
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, place: Place) {
        self.latest = (place, true);
    }

    #[inline(never)]
    pub(super) fn child(&mut self, parent: Place, name: &str) -> Place {
        if let Some(place) = self.by_parent.get(&(parent, name)).copied() {
            return place;
        }
        let node = (parent != VOID).then(|| self.session.tree.child(self[parent].node, name));
        let Some(node) = node.flatten() else {
            self.session.note(Trouble::TooManyPaths, || {
                format!(
                    "only the first {MAX_PATHS} paths are recorded: keep step numbers out of names"
                )
            });
            return VOID;
        };
        // The program may have set a handler of its own since the last look.
        sys::signals::guard();
        self.by_parent.insert((parent, node.name), self.paths.len());
        self.add(parent, node)
    }

    fn add(&mut self, parent: Place, node: &'static Node) -> Place {
        node.threads.fetch_add(1, Relaxed);
        let new = || node.tallies.push(Tally::new(width(self.session.own.as_ref())));
        let tally = *self.ledger.entry(node.id).or_insert_with(new);
        self.paths.push(Path { node, tally, parent, followers: [ROOT; 2] });
        self.paths.len() - 1
    }

    /// Leaves the tallies to the next new thread.
    pub(super) fn hand_back(&mut self) {
        lock(&self.session.spare_ledgers).push(std::mem::take(&mut self.ledger));
    }
}

impl std::ops::Index<Place> for Paths {
    type Output = Path;

    #[inline(always)]
    fn index(&self, place: Place) -> &Path {
        &self.paths[place]
    }
}
