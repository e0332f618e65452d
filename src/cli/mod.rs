//! The `counters-*` commands. Only their binaries use this module; it is no part of the API.

mod shell;
pub mod stat;
