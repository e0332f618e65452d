//! Groups, the user's definitions, uncore PMUs, powercap and `counters-validate`.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "cli")]
mod commands;
mod definitions;
mod machine;
mod powercap;
mod uncore;
#[cfg(feature = "cli")]
mod validate;
