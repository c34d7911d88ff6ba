//! How output beyond a cap keeps both ends: its first quarter, and its latest part.
//!
//! Whatever keeps output in segments, a backend or a supervisor, follows these rules.
//!
//! ```
//! let mut kept = vec![0..100, 100..200, 200..300, 300..400];
//! kept.remove(jobs::segments::expendable(&kept));
//! assert_eq!(kept, [0..100, 200..300, 300..400]);
//! assert_eq!(jobs::segments::held(&kept, 50..250), 100);
//! ```

use std::ops::Range;

const HEAD_SHARE: u64 = 4;

/// The largest segment with which `cap` bytes can still keep both ends.
pub fn size(cap: u64) -> u64 {
    (cap / HEAD_SHARE).max(1)
}

/// The position of the segment that makes room for more: the first after the head. It is out of
/// range if all are the head.
pub fn expendable<'a>(segments: impl IntoIterator<Item = &'a Range<u64>> + Copy) -> usize {
    let lengths = || segments.into_iter().map(|segment| segment.end - segment.start);
    let mut head = lengths().sum::<u64>().div_ceil(HEAD_SHARE);
    let is_in_head = |&len: &u64| {
        let rest = head.saturating_sub(len);
        std::mem::replace(&mut head, rest) > 0
    };
    lengths().take_while(is_in_head).count()
}

/// How many bytes of `range` the segments hold.
pub fn held<'a>(segments: impl IntoIterator<Item = &'a Range<u64>>, range: Range<u64>) -> u64 {
    let overlap =
        |held: &Range<u64>| held.end.min(range.end).saturating_sub(held.start.max(range.start));
    segments.into_iter().map(overlap).sum()
}
