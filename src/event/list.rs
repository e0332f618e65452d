//! A list that holds a lone item in place.

use std::ops::{Deref, DerefMut};

/// Copying the readings of a one-event set must not allocate. A general small vector's clone
/// costs half as many instructions as a whole start and stop may.
#[derive(Debug)]
pub(crate) enum List<T> {
    One(T),
    Many(Box<[T]>),
}

impl<T: Clone> Clone for List<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self {
            Self::One(item) => Self::One(item.clone()),
            Self::Many(items) => Self::Many(items.clone()),
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::Many(Box::default())
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        match <[T; 1]>::try_from(Vec::from_iter(items)) {
            Ok([item]) => Self::One(item),
            Err(items) => Self::Many(items.into()),
        }
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

impl<T> DerefMut for List<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::One(item) => std::slice::from_mut(item),
            Self::Many(items) => items,
        }
    }
}
