//! `libhwcounters`: PAPI's C and Fortran interfaces, and the additions in `hwcounters.h`.
//!
//! Every entry point runs under [`guard::call`], and takes its caller's pointers through
//! [`pointer`]. Its contract is its declaration under `include/`.
#![allow(non_snake_case, reason = "the names are PAPI's")]

mod abi;
mod components;
mod debug;
mod events;
mod failure;
mod fortran;
mod guard;
mod library;
mod machine;
mod overflow;
mod pointer;
mod profile;
mod rates;
mod regions;
mod section;
mod sets;
mod sys;
mod threads;
mod timers;
