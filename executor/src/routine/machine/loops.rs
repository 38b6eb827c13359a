//! The place of a `for` loop in what it loops over, as a value that can be saved.

use std::collections::VecDeque;
use std::iter::Rev;
use std::ops::{Range, RangeFrom, RangeInclusive};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

#[diagnostic::on_unimplemented(
    message = "a `for` loop with an `.await` cannot be saved in the middle of `{Self}`",
    label = "this iterator cannot be saved",
    note = "loop over a range, an array or a `Vec`; `.collect::<Vec<_>>()` makes one"
)]
pub trait IntoCursor: IntoIterator {
    type Cursor: Iterator<Item = Self::Item>;

    fn into_cursor(self) -> Self::Cursor;
}

#[inline(always)]
pub fn cursor<I: IntoCursor>(items: I) -> I::Cursor {
    items.into_cursor()
}

impl<T> IntoCursor for Range<T>
where
    Self: Iterator<Item = T>,
{
    type Cursor = Self;

    #[inline(always)]
    fn into_cursor(self) -> Self {
        self
    }
}

impl<T> IntoCursor for RangeFrom<T>
where
    Self: Iterator<Item = T>,
{
    type Cursor = Self;

    #[inline(always)]
    fn into_cursor(self) -> Self {
        self
    }
}

/// What is left of a range. serde would forget that a `RangeInclusive` is used up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span<T> {
    left: Option<RangeInclusive<T>>,
    backwards: bool,
}

impl<T: PartialOrd> Iterator for Span<T>
where
    RangeInclusive<T>: DoubleEndedIterator<Item = T>,
{
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let left = self.left.as_mut()?;
        let item = if self.backwards { left.next_back() } else { left.next() };
        if left.is_empty() {
            self.left = None;
        }
        item
    }
}

impl<T: PartialOrd> IntoCursor for RangeInclusive<T>
where
    Self: DoubleEndedIterator<Item = T>,
{
    type Cursor = Span<T>;

    #[inline]
    fn into_cursor(self) -> Span<T> {
        Span { left: Some(self), backwards: false }
    }
}

macro_rules! backwards {
    ($($range:ident),*) => {$(
        impl<T: PartialOrd + Clone> IntoCursor for Rev<$range<T>>
        where
            Self: DoubleEndedIterator<Item = T>,
            RangeInclusive<T>: DoubleEndedIterator<Item = T>,
        {
            type Cursor = Span<T>;

            fn into_cursor(mut self) -> Span<T> {
                let left = self.next().map(|top| self.next_back().unwrap_or(top.clone())..=top);
                Span { left, backwards: true }
            }
        }
    )*};
}

backwards!(Range, RangeInclusive);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Queue<T>(VecDeque<T>);

impl<T> Iterator for Queue<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.pop_front()
    }
}

impl<T> IntoCursor for Vec<T> {
    type Cursor = Queue<T>;

    fn into_cursor(self) -> Queue<T> {
        Queue(self.into())
    }
}

/// What is left of an array. Unlike a queue, it is cloned without allocating.
#[derive(Clone, Debug)]
pub struct Rest<T, const N: usize>(std::array::IntoIter<Option<T>, N>);

impl<T, const N: usize> Iterator for Rest<T, N> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.next()?
    }
}

impl<T, const N: usize> IntoCursor for [T; N] {
    type Cursor = Rest<T, N>;

    #[inline]
    fn into_cursor(self) -> Rest<T, N> {
        Rest(self.map(Some).into_iter())
    }
}

impl<T: Serialize, const N: usize> Serialize for Rest<T, N> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(self.0.as_slice().iter().flatten()).serialize(to)
    }
}

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for Rest<T, N> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut items = Vec::<T>::deserialize(from)?.into_iter();
        if items.len() > N {
            return Err(D::Error::custom("more items are left than the loop's array has"));
        }
        Ok(Self(std::array::from_fn(|_| items.next()).into_iter()))
    }
}
