//! Stable sorting for code that isn't hot.
//!
//! The standard sort is compiled anew for each closure, at several kilobytes a time. These share one copy, and work out
//! each key only once.

use std::cmp::Ordering;

fn ranking(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indexes: Vec<usize> = (0..count).collect();
    indexes.sort_by(|a, b| compare(*a, *b));
    indexes
}

pub trait OrderBy<T> {
    fn order_by<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> OrderBy<T> for [T] {
    fn order_by<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let keys: Vec<K> = self.iter().map(key).collect();
        let mut sources = ranking(keys.len(), &|a, b| keys[a].cmp(&keys[b]));
        // Goes round each cycle of the permutation once, and marks its places as done.
        for start in 0..self.len() {
            let mut place = start;
            loop {
                let source = std::mem::replace(&mut sources[place], place);
                if source == start {
                    break;
                }
                self.swap(place, source);
                place = source;
            }
        }
    }
}

pub trait OrderedBy: Iterator + Sized {
    fn ordered_by<K: Ord>(self, key: impl FnMut(&Self::Item) -> K) -> std::vec::IntoIter<Self::Item> {
        let mut items: Vec<_> = self.collect();
        items.order_by(key);
        items.into_iter()
    }
}

impl<I: Iterator> OrderedBy for I {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut items: Vec<_> = (0..length).map(|index| (random.u8(..20), index)).collect();
            let ordered: Vec<_> = items.iter().copied().ordered_by(|(key, _)| *key).collect();
            items.sort_by_key(|(key, _)| *key);
            assert_eq!(ordered, items);
        }
    }
}
