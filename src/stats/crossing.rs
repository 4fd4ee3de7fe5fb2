//! Crosses columns of codes.

/// Numbers the distinct rows of some columns in sorted order. Gives each row's number, and the distinct rows by column.
/// Codes are small, but for `u32::MAX`.
pub fn divide(len: usize, columns: &[impl AsRef<[u32]>]) -> (Vec<u32>, Vec<Vec<u32>>) {
    let (mut parts, mut count) = (vec![0u32; len], 1);
    for column in columns.iter().map(AsRef::as_ref) {
        let width = u64::from(column.iter().map(|code| code.wrapping_add(1)).max().unwrap_or(0)) + 1;
        let cross = |part: u32, code: u32| u64::from(part) * width + u64::from(code).min(width - 1);
        count = renumber(&mut parts, column, cross, count as u64 * width);
    }
    let distinct = |column: &[u32]| {
        let mut distinct = vec![0; count];
        parts.iter().zip(column).for_each(|(&part, &code)| distinct[part as usize] = code);
        distinct
    };
    let distinct = columns.iter().map(AsRef::as_ref).map(distinct).collect();
    (parts, distinct)
}

/// Replaces each part by the place of its crossed value, which is below `end`, among the distinct ones. Counts those.
fn renumber(parts: &mut [u32], codes: &[u32], cross: impl Fn(u32, u32) -> u64, end: u64) -> usize {
    let values = parts.iter().zip(codes).map(|(&part, &code)| cross(part, code));
    if end > 8 * parts.len() as u64 {
        let mut distinct: Vec<u64> = values.collect();
        distinct.sort_unstable();
        distinct.dedup();
        for (part, &code) in parts.iter_mut().zip(codes) {
            *part = distinct.partition_point(|&other| other < cross(*part, code)) as u32;
        }
        return distinct.len();
    }
    let (mut places, mut count) = (vec![0u32; end as usize], 0);
    values.for_each(|value| places[value as usize] = 1);
    places.iter_mut().for_each(|place| (*place, count) = (count, count + *place));
    parts.iter_mut().zip(codes).for_each(|(part, &code)| *part = places[cross(*part, code) as usize]);
    count as usize
}
