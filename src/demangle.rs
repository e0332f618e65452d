//! C++ names of kernels and functions.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// PyTorch's templates nest deeper than the demangler allows by default.
const MOST_NESTING: u32 = 256;

/// `None` if it is not a C++ name.
pub(crate) fn cpp(symbol: &[u8], options: DemangleOptions) -> Option<String> {
    // Without the prefix, a C function `f` would be read as the type `float`.
    let mangled = symbol.starts_with(b"_Z").then_some(symbol)?;
    let parsed =
        Symbol::new_with_options(mangled, &ParseOptions::default().recursion_limit(MOST_NESTING));
    parsed.ok()?.demangle_with_options(&options.recursion_limit(MOST_NESTING)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_templates_are_read_and_plain_names_are_not_types() {
        let deep = format!("_Z3hotI{}i{}Evv", "1WI".repeat(20), "E".repeat(20));
        let name = cpp(deep.as_bytes(), DemangleOptions::new().no_return_type()).unwrap();
        assert!(name.starts_with(&format!("hot<{}int", "W<".repeat(20))), "{name}");
        assert_eq!(cpp(b"f", DemangleOptions::new()), None);
    }
}
