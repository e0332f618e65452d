//! One thread's view of the tree of paths, which it can search without a lock.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::session::{Ledger, Session, Trouble};
use super::sys;
use super::tally::thread::{Tally, width};
use super::tally::{MAX_PATHS, Node};
use crate::host::threads::lock;

/// A path that this thread has used, by its position in [`Paths`].
pub(super) type Place = usize;

pub(super) const ROOT: Place = 0;
/// Stands for the paths that did not fit in the tree. Nothing under it is recorded.
pub(super) const VOID: Place = 1;

#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) node: &'static Node,
    pub(super) tally: &'static Tally,
}

/// A path that began next, the last time that the thread was at some point.
#[derive(Clone, Copy)]
#[repr(align(64))] // Finding one then takes a shift, not a multiplication.
struct Guess {
    parent: Place,
    name: &'static str,
    /// The name's, if `ends` has all of it. Otherwise one that no name has.
    length: usize,
    ends: (u64, u64),
    place: Place,
    tally: &'static Tally,
}

pub(super) struct Paths {
    session: &'static Session,
    paths: Vec<Path>,
    by_parent: HashMap<(Place, &'static str), Place>,
    ledger: Ledger,
    /// Two for each path: after its begin, and after its end.
    guesses: Vec<Guess>,
    /// The position of the guess that applies now.
    point: usize,
}

/// The first and last bytes. With the length, they are all of a name of up to 16.
#[inline(always)]
fn ends(name: &[u8]) -> (u64, u64) {
    if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        (u64::from_ne_bytes(*first), u64::from_ne_bytes(*last))
    } else if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        (u32::from_ne_bytes(*first).into(), u32::from_ne_bytes(*last).into())
    } else {
        (name.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)), 0)
    }
}

impl Paths {
    pub(super) fn new(session: &'static Session) -> Self {
        let ledger = lock(&session.spare_ledgers).pop().unwrap_or_default();
        let (paths, by_parent, guesses) = Default::default();
        let mut paths = Self { session, paths, by_parent, ledger, guesses, point: 0 };
        for _ in [ROOT, VOID] {
            paths.add(session.tree.root);
        }
        paths
    }

    /// Programs repeat themselves, so one comparison of names mostly finds it.
    #[inline(always)]
    pub(super) fn enter(&mut self, parent: Place, name: &str) -> (Place, &'static Tally) {
        let fits = |guess: &&Guess| {
            guess.parent == parent
                && guess.length == name.len()
                && guess.ends == ends(name.as_bytes())
        };
        let (place, tally) = match self.guesses.get(self.point).filter(fits) {
            Some(guess) => (guess.place, guess.tally),
            None => self.guess_again(parent, name),
        };
        self.point = place * 2;
        (place, tally)
    }

    #[inline(never)]
    fn guess_again(&mut self, parent: Place, name: &str) -> (Place, &'static Tally) {
        let guess = &self.guesses[self.point];
        if guess.parent == parent && guess.name == name {
            return (guess.place, guess.tally);
        }
        let place = self.child(parent, name);
        let Path { node, tally } = self.paths[place];
        if place != VOID {
            let ends = ends(name.as_bytes());
            let length = if name.len() <= 16 { name.len() } else { usize::MAX };
            self.guesses[self.point] =
                Guess { parent, name: node.name, length, ends, place, tally };
        }
        (place, tally)
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, place: Place) {
        self.point = place * 2 + 1;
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
        self.add(node)
    }

    fn add(&mut self, node: &'static Node) -> Place {
        node.threads.fetch_add(1, Relaxed);
        let new = || node.tallies.push(Tally::new(width(self.session.own.as_ref()), node.id == 0));
        let tally = *self.ledger.entry(node.id).or_insert_with(new);
        self.paths.push(Path { node, tally });
        self.guesses.extend(
            [Guess { parent: Place::MAX, name: "", length: 0, ends: (0, 0), place: VOID, tally };
                2],
        );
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
