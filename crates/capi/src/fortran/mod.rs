//! The `PAPIF_*` subroutines. Arguments come by reference, and each string's length comes
//! after them all.

mod calls;
mod texts;

use std::ffi::{CString, c_char, c_int};

use crate::sys::pointer::{Array, text_of};

/// Exports a subroutine under each spelling that Fortran compilers give its name.
macro_rules! subroutines {
    ($($lower:ident $upper:ident ($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $lower($($argument: $type),*) $body
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn $upper($($argument: $type),*) { $lower($($argument),*) }
            #[unsafe(export_name = concat!(stringify!($lower), "_"))]
            extern "C" fn one_underscore($($argument: $type),*) { $lower($($argument),*) }
            #[unsafe(export_name = concat!(stringify!($lower), "__"))]
            extern "C" fn two_underscores($($argument: $type),*) { $lower($($argument),*) }
        };
    )*};
}
use subroutines;

/// A `CHARACTER` argument. Its length is an `int`: some compilers pass no more bits than that.
type Characters<'a> = Array<'a, c_char>;

/// A Fortran string as a C string, without its padding.
fn string(characters: Characters<'_>, length: c_int) -> CString {
    let bytes = text_of(characters.read_only(length.max(0) as usize).unwrap_or_default());
    CString::new(bytes.trim_ascii_end()).unwrap_or_default()
}

/// Stores `text` as Fortran's assignment does: cut short, or padded with blanks.
fn assign(characters: Characters<'_>, length: c_int, text: &[u8]) {
    let padded = text.iter().chain(std::iter::repeat(&b' '));
    let characters = characters.or_empty(length.max(0) as usize);
    characters.iter_mut().zip(padded).for_each(|(to, from)| *to = *from as c_char);
}
