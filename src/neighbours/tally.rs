//! Counts the rows with a given key in any run of sites, in time that does not grow with the run.

use std::ops::Range;
use std::sync::OnceLock;

use super::closest::Run;
use super::space::Space;

/// Runs of up to this many rows are counted one row at a time.
const SHORT: usize = 32;

pub struct Tally<'a> {
    space: &'a Space,
    /// The key and the copies of each row, grouped by site. A row that does not count has no copies.
    entries: Vec<(u32, u64)>,
    /// Made when the first long run is counted.
    by_key: OnceLock<ByKey>,
}

struct ByKey {
    /// The key and place of each entry, in order.
    sorted: Vec<(u32, usize)>,
    /// The copies before each of those, and of all.
    copies_before: Vec<u128>,
}

impl<'a> Tally<'a> {
    /// `key_of` gives the key of the row at a place, or `None` if the row does not count.
    pub fn new(space: &'a Space, key_of: impl Fn(usize) -> Option<u32>) -> Self {
        let entry = |(place, &row): (usize, &usize)| key_of(place).map_or((0, 0), |key| (key, space.frequency(row)));
        Tally {
            space,
            entries: space.rows_at(0..space.sites()).iter().enumerate().map(entry).collect(),
            by_key: OnceLock::new(),
        }
    }

    /// The copies in `runs` that have `key`.
    pub fn count(&self, key: u32, runs: &[Run]) -> u128 {
        runs.iter().map(|run| self.count_in(key, self.space.places(run.sites.clone()))).sum()
    }

    #[inline]
    fn count_in(&self, key: u32, places: Range<usize>) -> u128 {
        if places.len() <= SHORT {
            return self.entries[places].iter().map(|&(k, copies)| u128::from(copies * u64::from(k == key))).sum();
        }
        let ByKey { sorted, copies_before } = self.by_key.get_or_init(|| self.sort_by_key());
        let before = |place| copies_before[sorted.partition_point(|&entry| entry < (key, place))];
        before(places.end) - before(places.start)
    }

    fn sort_by_key(&self) -> ByKey {
        let mut sorted: Vec<_> = self.entries.iter().enumerate().map(|(place, &(key, _))| (key, place)).collect();
        sorted.sort_by_key(|&(key, _)| key);
        let mut copies_before = vec![0; sorted.len() + 1];
        for (i, &(_, place)) in sorted.iter().enumerate() {
            copies_before[i + 1] = copies_before[i] + u128::from(self.entries[place].1);
        }
        ByKey { sorted, copies_before }
    }
}
