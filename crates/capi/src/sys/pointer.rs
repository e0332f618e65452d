//! The caller's pointers. Each type here is passed as a plain C pointer, and refuses null.
//!
//! Only C makes them, by calling an entry point, and so promises what the header asks: a pointer
//! is null or valid for the call. Single values are `Option<&mut T>`, with [`required`].

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;

use crate::failure::{Code, Failure, Outcome};

/// A `const char *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    #[inline]
    fn c_str(self) -> Outcome<&'a CStr> {
        // SAFETY: it is not null, so it is a C string.
        required((!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }))
    }

    pub(crate) fn or_empty(self) -> &'a CStr {
        if self.0.is_null() { c"" } else { self.c_str().unwrap_or_default() }
    }

    /// The text, with anything that is not UTF-8 replaced. Most is ASCII, which needs no decoding.
    #[inline(always)]
    pub(crate) fn get(self) -> Outcome<Cow<'a, str>> {
        let text = self.c_str()?;
        if !text.to_bytes().is_ascii() {
            return Ok(text.to_string_lossy());
        }
        // SAFETY: ASCII is UTF-8.
        Ok(unsafe { str::from_utf8_unchecked(text.to_bytes()) }.into())
    }
}

impl<'a> From<&'a CStr> for Text<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

/// A `T *` to as many elements as the call's contract says.
#[repr(transparent)]
pub(crate) struct Array<'a, T>(*mut T, PhantomData<&'a mut [T]>);

impl<'a, T> Array<'a, T> {
    pub(crate) const NULL: Self = Self(std::ptr::null_mut(), PhantomData);

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Array<'_, T> {
        Array(self.0, PhantomData)
    }

    /// As [`get`](Self::get), for an array that the caller may leave out.
    #[inline(always)]
    pub(crate) fn or_empty(self, length: usize) -> &'a mut [T] {
        if self.is_null() { &mut [] } else { self.get(length).unwrap_or_default() }
    }

    /// As [`get`](Self::get), for an array that the library only reads.
    pub(crate) fn read_only(self, length: usize) -> Outcome<&'a [T]> {
        // SAFETY: it is not null, so the caller has given that many.
        let elements = || unsafe { std::slice::from_raw_parts(self.0, length) };
        required((!self.0.is_null()).then(elements))
    }

    #[inline(always)]
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// `length` must be the one that the header promises.
    #[inline(always)]
    pub(crate) fn get(self, length: usize) -> Outcome<&'a mut [T]> {
        // SAFETY: it is not null, so the caller has made room for that many.
        let elements = || unsafe { std::slice::from_raw_parts_mut(self.0, length) };
        required((!self.0.is_null()).then(elements))
    }
}

impl Array<'_, i64> {
    #[inline(always)]
    pub(crate) fn unsigned(&mut self) -> Array<'_, u64> {
        Array(self.0.cast(), PhantomData)
    }
}

impl<'a, T> From<&'a mut [T]> for Array<'a, T> {
    fn from(elements: &'a mut [T]) -> Self {
        Self(elements.as_mut_ptr(), PhantomData)
    }
}

/// A `void *`, or a pointer to a struct whose layout depends on the caller's version.
#[repr(transparent)]
pub(crate) struct Untyped<'a>(*mut c_void, PhantomData<&'a mut c_void>);

impl<'a> Untyped<'a> {
    /// `T` must be the type that the header promises.
    pub(crate) fn get<T>(self) -> Outcome<&'a mut T> {
        // SAFETY: it is null, or points to what the header asks for.
        required(unsafe { self.0.cast::<T>().as_mut() })
    }
}

#[inline(always)]
pub(crate) fn required<T>(argument: Option<T>) -> Outcome<T> {
    argument.ok_or_else(null)
}

#[cold]
fn null() -> Failure {
    Code::Invalid.because("a pointer that the call needs is null")
}

/// Writes as many whole characters as fit before a closing null, and tells how many bytes.
pub(crate) fn fill(field: &mut [c_char], text: &str) -> usize {
    let Some(room) = field.len().checked_sub(1) else { return 0 };
    let length = (0..=room.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
    field.iter_mut().zip(&text.as_bytes()[..length]).for_each(|(to, from)| *to = *from as c_char);
    field[length] = 0;
    length
}

/// The text that [`fill`] wrote.
pub(crate) fn text_of(field: &[c_char]) -> Vec<u8> {
    field.iter().map(|c| *c as u8).take_while(|byte| *byte != 0).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_field_gets_the_longest_whole_prefix(text in "[a°€]{0,12}", room in 1usize..20) {
            let mut field = vec![1; room];
            let length = super::fill(&mut field, &text);
            prop_assert_eq!(super::text_of(&field), &text.as_bytes()[..length]);
            let next = text[length..].chars().next();
            prop_assert!(next.is_none_or(|next| length + next.len_utf8() >= room));
        }
    }
}
