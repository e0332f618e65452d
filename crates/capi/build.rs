//! Sets how the shared library is linked.

fn main() {
    // The interface only grows, so the soname needs no version. The library stays loaded after
    // `dlclose`, because signal handlers and thread destructors point into it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhwcounters.so,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
