//! `libhwcounters`: PAPI's C and Fortran interfaces, and the additions in `hwcounters.h`.
//!
//! Every entry point runs under [`guard::call`], and takes its caller's pointers through
//! [`pointer`]. Its contract is its declaration under `include/`.
#![allow(non_snake_case, reason = "the names are PAPI's")]
#![allow(dead_code, unused_macros, unused_imports)] // TEMPORARY while the calls arrive

mod failure;
mod fortran;
mod guard;
mod pointer;
