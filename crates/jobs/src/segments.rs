//! How output beyond a cap keeps both ends: its first quarter, and its latest part.
//!
//! Whatever keeps output in segments, a backend or a supervisor, follows these two rules.
//!
//! ```
//! let mut kept = vec!["first", "second", "third", "latest"];
//! kept.remove(jobs::segments::expendable(kept.len()));
//! assert_eq!(kept, ["first", "third", "latest"]);
//! ```

const HEAD_SHARE: usize = 4;

/// The largest segment with which `cap` bytes can still keep both ends.
pub fn size(cap: u64) -> u64 {
    (cap / HEAD_SHARE as u64).max(1)
}

/// Which of `count` segments makes room for a new one. It is out of range if none should.
pub fn expendable(count: usize) -> usize {
    count.div_ceil(HEAD_SHARE)
}
