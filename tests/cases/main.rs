//! The faults that users of other tools hit, and stress, through each front end. One script of
//! acts is played in C, Fortran and Python. `.ci/steps/cases` runs these, and `.ci/steps/python`
//! those in Python.
#![allow(dead_code, reason = "the helpers of the region tests are used in part")]

/// Makes a test of each function for each language.
macro_rules! in_each_language {
    (@$module:ident, $language:ident, $($case:ident)+) => {
        mod $module {$(
            #[test]
            #[ignore = "needs the front end built, and rigs: run .ci/run cases python"]
            fn $case() {
                super::$case(crate::player::Language::$language);
            }
        )*}
    };
    ($($case:ident),* $(,)?) => {
        in_each_language!(@c, C, $($case)*);
        in_each_language!(@fortran, Fortran, $($case)*);
        in_each_language!(@python, Python, $($case)*);
    };
}

mod commands;
mod gpus;
mod player;
#[path = "../region/program.rs"]
mod program;
mod regions;
#[path = "../region/run.rs"]
mod run;
mod sets;
#[path = "../support/mod.rs"]
mod support;
