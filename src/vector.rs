//! Loops over slices, compiled for each level of processor so that they use its widest vector instructions.

use fearless_simd::{Level, dispatch};

/// A function that borrows nothing. What it read through a reference would have to be read again for each value.
pub trait Owned: Copy + 'static {}
impl<F: Copy + 'static> Owned for F {}

#[inline(always)]
pub fn map<T: Copy, U: Copy>(values: &[T], apply: impl Fn(T) -> U + Owned) -> Vec<U> {
    zip(values, values, move |value, _| apply(value))
}

/// As long as the shorter of the two.
#[inline(always)]
pub fn zip<A: Copy, B: Copy, U: Copy>(a: &[A], b: &[B], apply: impl Fn(A, B) -> U + Owned) -> Vec<U> {
    // Filling it with zeros first would take as long as the work.
    let mut mapped = Box::new_uninit_slice(a.len().min(b.len()));
    dispatch!(Level::new(), _simd => {
        let own = apply;
        for ((to, &a), &b) in mapped.iter_mut().zip(a).zip(b) {
            to.write(own(a, b));
        }
    });
    // SAFETY: neither slice is shorter than it, so the loop has written every entry.
    unsafe { mapped.assume_init() }.into_vec()
}

#[inline(always)]
pub fn update<T: Copy, U: Copy>(targets: &mut [T], values: &[U], apply: impl Fn(T, U) -> T + Owned) {
    dispatch!(Level::new(), _simd => {
        let own = apply;
        for (target, &value) in targets.iter_mut().zip(values) {
            *target = own(*target, value);
        }
    });
}

#[inline(always)]
pub fn fold<T: Copy, S: Copy>(values: &[T], start: S, apply: impl Fn(S, T) -> S + Owned) -> S {
    dispatch!(Level::new(), _simd => {
        let (mut state, own) = (start, apply);
        for &value in values {
            state = own(state, value);
        }
        state
    })
}

/// It never stops early, which lets it test many values at a time.
#[inline(always)]
pub fn any<T: Copy>(values: &[T], test: impl Fn(T) -> bool + Owned) -> bool {
    fold(values, false, move |any, value| any | test(value))
}

/// Starts to bring a value into cache, so that a later use need not wait for memory.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(value: Option<&T>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(value) = value {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: it is only a hint, and every x86-64 processor has the instruction.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast()) }
    }
}
