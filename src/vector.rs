//! Loops over slices, compiled for each level of processor so that they use its widest vector instructions.

use fearless_simd::{Level, dispatch};

#[inline(always)]
pub fn map<T: Copy, U: Copy + Default>(values: &[T], apply: impl Fn(T) -> U) -> Vec<U> {
    let mut mapped = vec![U::default(); values.len()];
    dispatch!(Level::new(), _simd => for (to, &from) in mapped.iter_mut().zip(values) { *to = apply(from) });
    mapped
}

#[inline(always)]
pub fn zip<A: Copy, B: Copy, U: Copy + Default>(a: &[A], b: &[B], apply: impl Fn(A, B) -> U) -> Vec<U> {
    let mut mapped = vec![U::default(); a.len()];
    dispatch!(Level::new(), _simd => for ((to, &a), &b) in mapped.iter_mut().zip(a).zip(b) { *to = apply(a, b) });
    mapped
}

#[inline(always)]
pub fn update<T: Copy, U: Copy>(targets: &mut [T], values: &[U], apply: impl Fn(T, U) -> T) {
    dispatch!(Level::new(), _simd => for (target, &value) in targets.iter_mut().zip(values) { *target = apply(*target, value) });
}

#[inline(always)]
pub fn fold<T: Copy, S: Copy>(values: &[T], start: S, apply: impl Fn(S, T) -> S) -> S {
    dispatch!(Level::new(), _simd => {
        let mut state = start;
        for &value in values {
            state = apply(state, value);
        }
        state
    })
}

/// It never stops early, which lets it test many values at a time.
#[inline(always)]
pub fn all<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> bool {
    fold(values, true, |all, value| all & test(value))
}

#[inline(always)]
pub fn any<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> bool {
    !all(values, |value| !test(value))
}
