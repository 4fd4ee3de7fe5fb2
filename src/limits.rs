//! The limits past which a policy is refused.

/// Bytes in one policy file.
pub const POLICY_BYTES: usize = 1 << 20;
/// Levels of brackets, definitions or imports.
pub const DEPTH: usize = 64;
/// Nodes in a plan.
pub const NODES: usize = 100_000;
/// Groups times strata in one call.
pub const GROUPS: usize = 100_000;
/// Neighbours of one row.
pub const NEIGHBOURS: usize = 1_000;
/// Bins of `calibration_error`.
pub const BINS: usize = 1_000;
/// Labels of a column that is flipped.
pub const FLIP_LABELS: usize = 100;
/// Segments of similar rows.
pub const SEGMENTS: usize = 1_000;
/// The strength of resampling.
pub const STRENGTH: f64 = 3.0;
/// What the weights of a rule with intervals may add up to.
pub const TOTAL_WEIGHT: std::ops::RangeInclusive<f64> = 1e-60..=1e60;
/// From here on, 64-bit floats no longer tell all whole numbers apart.
pub const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// Runs one level of a recursion over expressions, which the limits above allow to outgrow a thread's stack.
pub(crate) fn deeper<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
