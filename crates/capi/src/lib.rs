//! `libhwcounters`: PAPI's C and Fortran interfaces, and the additions in `hwcounters.h`.
//!
//! Every entry point runs under [`guard`], and takes its caller's pointers through
//! [`sys::pointer`]. Its contract is its declaration under `include/`.
#![allow(non_snake_case, reason = "the names are PAPI's")]

mod components;
mod debug;
mod events;
mod failure;
mod fortran;
mod guard;
mod library;
mod locks;
mod machine;
mod overflow;
mod profile;
mod rates;
mod regions;
mod section;
mod sets;
mod shared;
mod sys;
mod threads;
mod timers;
