//! What a component declares about itself, so that nothing else needs to know it by name.

/// How a component differs from the plainest one, for which every field is `false`.
///
/// ```
/// let mut capabilities = hwcounters::component::Capabilities::default();
/// capabilities.lists_bare_names = true;
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// A name without a prefix is offered to it first, and if it knows the name, to no other.
    pub has_precedence: bool,
    /// A name without a prefix is never offered to it.
    pub(crate) needs_prefix: bool,
    /// [`Registry::list`](crate::Registry::list) names its events without `component:::`.
    pub lists_bare_names: bool,
    /// Its events take `:cpu=N`, to count only the socket or die of that CPU.
    pub takes_cpu_qualifier: bool,
    /// It counts only from inside the measured program, never from a launcher.
    pub(crate) in_process_only: bool,
    /// To count in a launched program, ROCm must load the library into it as a tool.
    pub(crate) needs_rocprofiler_tool: bool,
    /// Its counters are the program's own. They may come to be at any time, and a forked child has
    /// its own copies.
    pub(crate) is_published: bool,
    /// One process at a time can hold its counters: the program or its launcher, not both.
    pub(crate) is_exclusive: bool,
    /// Events that do not fit together can be collected by running the work again. See
    /// [`Options::replay`](super::Options::replay).
    pub can_replay: bool,
    /// It counts the work of GPU kernels, where a vendor's other components read sensors. Its
    /// [devices](super::Component::devices) are as the vendor's runtime describes them.
    pub is_gpu_profiler: bool,
    /// Another prefix that its events take: PAPI's, where that differs.
    pub(crate) alias: Option<&'static str>,
    /// Its hardware presets need the CPU cores' own PMU.
    pub(crate) uses_core_pmu: bool,
}
