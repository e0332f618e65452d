//! Symbols as their programmers wrote them.

const FORTRAN_ENDINGS: [&str; 7] = ["f", "for", "f77", "f90", "f95", "f03", "f08"];

/// A Rust, C++ or Fortran name. Any other stays as it is. `file` is its source, if known.
pub(super) fn demangled(symbol: &str, file: Option<&str>) -> String {
    rust(symbol)
        .or_else(|| {
            crate::demangle::cpp(
                symbol.as_bytes(),
                cpp_demangle::DemangleOptions::new().no_return_type(),
            )
        })
        .or_else(|| fortran(symbol, file))
        .unwrap_or_else(|| symbol.to_owned())
}

fn rust(symbol: &str) -> Option<String> {
    // A C++ variable or function can look like Rust's older form, but for the hash at its end.
    let is_rust = symbol.starts_with("_R") || symbol.starts_with("_ZN") && symbol.contains("17h");
    Some(format!("{:#}", rustc_demangle::try_demangle(symbol).ok().filter(|_| is_rust)?))
}

/// A module's procedure becomes `module::procedure`. What a compiler adds after a dot is kept.
fn fortran(symbol: &str, file: Option<&str>) -> Option<String> {
    let (name, clone) = symbol.split_at(symbol.find('.').unwrap_or(symbol.len()));
    let ending = file.and_then(|file| file.rsplit('.').next()).unwrap_or_default();
    let is_fortran = FORTRAN_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending));
    let of_gnu = name.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    let of_flang = name.strip_prefix("_QM").and_then(|rest| rest.split_once('P'));
    let of_intel = name.strip_suffix('_').and_then(|rest| rest.split_once("_mp_"));
    let plain = match of_gnu.or(of_flang).or(of_intel) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        // C names end in an underscore too.
        None => name.strip_suffix('_').filter(|_| is_fortran)?.trim_end_matches('_').to_owned(),
    };
    Some(plain + clone)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn each_language_reads_as_it_was_written() {
        for (symbol, file, expected) in [
            ("_ZN4mesh4Grid5relaxEid", None, "mesh::Grid::relax(int, double)"),
            ("_Z3sumIdET_PKS0_", None, "sum<double>(double const*)"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", None, "core::fmt::write"),
            ("_RNvCs1234_7mycrate3foo", None, "mycrate::foo"),
            ("__solver_MOD_relax", None, "solver::relax"),
            ("__solver_MOD_relax._omp_fn.0", None, "solver::relax._omp_fn.0"),
            ("_QMsolverPrelax", None, "solver::relax"),
            ("solver_mp_relax_", None, "solver::relax"),
            ("dgemm_", Some("blas/dgemm.F"), "dgemm"),
            ("MAIN__", Some("a.f90"), "MAIN"),
            ("dgemm_", Some("wrapper.c"), "dgemm_"),
            ("f", None, "f"),
        ] {
            assert_eq!(demangled(symbol, file), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn a_name_that_is_none_of_them_is_kept(symbol in "[a-zA-Z][a-z0-9é.]{0,20}") {
            prop_assert_eq!(demangled(&symbol, Some("a.f90")), symbol);
        }
    }
}
