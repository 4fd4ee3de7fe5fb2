//! Counts the rows with a given key in any run of places, in time that does not grow with the run.

use std::ops::Range;
use std::sync::OnceLock;

use super::space::Space;

/// Runs of up to this many rows are counted one row at a time.
const SHORT: usize = 32;

pub struct Tally<'a> {
    space: &'a Space,
    /// By place.
    kinds: &'a [u32],
    /// By kind.
    keys: Vec<u32>,
    /// Made when the first long run is counted.
    by_key: OnceLock<ByKey>,
}

struct ByKey {
    /// The key and place of each row, in order.
    sorted: Vec<(u32, usize)>,
    /// The copies before each of those, and of all.
    copies_before: Vec<u128>,
}

impl<'a> Tally<'a> {
    pub fn new(space: &'a Space, kinds: &'a [u32], keys: Vec<u32>) -> Self {
        Tally { space, kinds, keys, by_key: OnceLock::new() }
    }

    /// The copies at these places that have one of some different keys.
    #[inline(always)]
    pub fn count<const KEYS: usize>(&self, keys: [u32; KEYS], places: Range<usize>) -> u128 {
        if places.len() > SHORT {
            return keys.into_iter().map(|key| self.count_many(key, places.clone())).sum();
        }
        let mut count = 0;
        for (place, &kind) in places.clone().zip(&self.kinds[places]) {
            let own = &self.keys[kind as usize];
            let is_counted = keys.iter().fold(false, |is_counted, key| is_counted | (key == own));
            count += u128::from(self.space.frequency(place) * u64::from(is_counted));
        }
        count
    }

    #[inline(never)]
    fn count_many(&self, key: u32, places: Range<usize>) -> u128 {
        let ByKey { sorted, copies_before } = self.by_key.get_or_init(|| self.sort_by_key());
        let before = |place| copies_before[sorted.partition_point(|&entry| entry < (key, place))];
        before(places.end) - before(places.start)
    }

    fn sort_by_key(&self) -> ByKey {
        let mut sorted: Vec<_> = self.kinds.iter().map(|&kind| self.keys[kind as usize]).zip(0..).collect();
        sorted.sort_by_key(|&(key, _)| key);
        let mut copies_before = vec![0; sorted.len() + 1];
        for (i, &(_, place)) in sorted.iter().enumerate() {
            copies_before[i + 1] = copies_before[i] + self.space.copies_at(place..place + 1);
        }
        ByKey { sorted, copies_before }
    }
}
