//! Sorts many rows, by a float or by a small key.

/// Puts the bits of floats in their order. It is its own inverse.
fn flip(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

/// A whole number in the same order as the value, since whole numbers sort faster.
pub fn step(value: f64) -> i64 {
    flip((value + 0.0).to_bits() as i64)
}

pub fn value_at(step: i64) -> f64 {
    f64::from_bits(flip(step) as u64)
}

/// Sorts on all threads, by parting at the median and giving each side to the standard sort.
pub fn sort<T: Send>(items: &mut [T], key: impl Fn(&T) -> i64 + Copy + Send + Sync) {
    sort_in(4 * rayon::current_num_threads(), items, key);
}

fn sort_in<T: Send>(parts: usize, items: &mut [T], key: impl Fn(&T) -> i64 + Copy + Send + Sync) {
    if parts < 2 || items.len() < 1 << 16 {
        return items.sort_unstable_by_key(key);
    }
    let (low, _, high) = items.select_nth_unstable_by_key(items.len() / 2, key);
    rayon::join(|| sort_in(parts / 2, low, key), || sort_in(parts / 2, high, key));
}

/// Where each of some runs starts, given their lengths, and where the last ends.
pub fn starts_of(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// A counting sort, given where the items of each key are to start.
pub fn by_key<T: Copy + Default>(items: impl ExactSizeIterator<Item = (T, usize)>, mut starts: Vec<usize>) -> Vec<T> {
    let mut sorted = vec![T::default(); items.len()];
    for (item, key) in items {
        sorted[starts[key]] = item;
        starts[key] += 1;
    }
    sorted
}
