//! The kernels themselves: assembly, and the memory that it runs on.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub(super) mod arch;
mod code;
pub(super) mod loops;
mod memory;
mod ring;
#[cfg(test)]
mod tests;

pub(super) use code::Code;
pub(super) use memory::{LINE_BYTES, Memory, page_bytes};
pub(super) use ring::Ring;

/// With an increment of 1, it gives a generator the full period of 2^64.
const RANDOM_FACTOR: u64 = 6_364_136_223_846_793_005;

/// `0..count` in an order that no prefetcher can guess, the same on every run.
fn shuffled(count: usize) -> Vec<usize> {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_cached_key(|at| BuildHasherDefault::<DefaultHasher>::default().hash_one(at));
    order
}
