//! What has been counted, kept so that a signal handler can read it at any moment: nothing here
//! is ever freed, and readers take no lock.

mod chain;
mod sheet;
mod stretch;
pub(super) mod summary;
pub(super) mod thread;
mod tree;

use chain::Chain;
pub(super) use sheet::{Row, Sheet};
pub(super) use stretch::Stretch;
pub(super) use tree::{MAX_PATHS, Node, Tree};
