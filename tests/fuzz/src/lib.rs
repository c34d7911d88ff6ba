//! Mutation fuzzing inside an ordinary test.
//!
//! A plain `cargo test` tries the same few inputs each time. With `FUZZ_SECONDS=300` in the
//! environment, each such test goes on for that long with new ones.
//!
//! ```
//! jobs_fuzz::fuzz(500, &["12", "-7"], &["+", "99999999999"], |input| {
//!     if let Ok(number) = String::from_utf8_lossy(input).parse::<i32>() {
//!         assert_eq!(number.to_string().parse(), Ok(number));
//!     }
//! });
//! ```

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;

const MAX_INPUT_BYTES: usize = 16 * 1024;
const MAX_SHRINK_TIME: Duration = Duration::from_secs(10);

/// Runs `check` on `cases` inputs made from `samples`, into which `words` are mixed.
///
/// # Panics
/// When `check` does, with a short input that makes it do so, as a literal for a test of its own.
pub fn fuzz(
    cases: usize,
    samples: &[impl AsRef<[u8]>],
    words: &[impl AsRef<[u8]>],
    mut check: impl FnMut(&[u8]),
) {
    let seconds = std::env::var("FUZZ_SECONDS").ok();
    let time = seconds.map(|text| Duration::from_secs(text.parse().expect("FUZZ_SECONDS")));
    let (mut rng, began) = (time.map_or(Rng::with_seed(1), |_| Rng::new()), Instant::now());
    let mut fails = |input: &[u8]| catch_unwind(AssertUnwindSafe(|| check(input))).is_err();
    let mut tried = 0;
    while time.map_or(tried < cases, |time| began.elapsed() < time) {
        let mut input = pick(&mut rng, samples).to_vec();
        for _ in 0..1 << rng.u8(..6) {
            mutate(&mut rng, &mut input, samples, words);
        }
        if fails(&input) {
            panic!("fails on b\"{}\"", shrink(input, fails).escape_ascii());
        }
        tried += 1;
    }
    println!("tried {tried} inputs");
}

fn pick<'a>(rng: &mut Rng, choices: &'a [impl AsRef<[u8]>]) -> &'a [u8] {
    rng.choice(choices).map_or(&[], AsRef::as_ref)
}

/// Most often a short one.
fn stretch(rng: &mut Rng, len: usize) -> std::ops::Range<usize> {
    let (start, most) = (rng.usize(..=len), 1 << rng.u8(..10));
    start..len.min(start + rng.usize(..=most))
}

fn mutate(
    rng: &mut Rng,
    input: &mut Vec<u8>,
    samples: &[impl AsRef<[u8]>],
    words: &[impl AsRef<[u8]>],
) {
    let place = stretch(rng, input.len());
    let (before, one) = (place.start..place.start, place.start..input.len().min(place.start + 1));
    let (replaced, new) = match rng.u8(..10) {
        0 => (place, Vec::new()),
        1 => (one, vec![rng.u8(..)]),
        2 => (one, vec![[0, 1, 0x7f, 0x80, 0xff][rng.usize(..5)]]),
        3 => (before, input[place].repeat(1 << rng.u8(..8))),
        4 => {
            let other = pick(rng, samples);
            (before, other[stretch(rng, other.len())].to_vec())
        }
        5 => (place, pick(rng, words).to_vec()),
        _ => (before, pick(rng, words).to_vec()),
    };
    input.splice(replaced, new);
    input.truncate(MAX_INPUT_BYTES);
}

/// Removes ever smaller parts of `input`, wherever it still fails without them.
fn shrink(mut input: Vec<u8>, mut fails: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let (mut len, began) = (input.len().next_power_of_two(), Instant::now());
    while len > 0 {
        let mut start = 0;
        while start < input.len() && began.elapsed() < MAX_SHRINK_TIME {
            let shorter = [&input[..start], &input[input.len().min(start + len)..]].concat();
            if fails(&shorter) {
                input = shorter;
            } else {
                start += len;
            }
        }
        len /= 2;
    }
    input
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = r#"fails on b"\x00""#)]
    fn finds_a_fault_and_shrinks_its_input() {
        super::fuzz(1000, &["a sample"], &["word"], |input| assert!(!input.contains(&0)));
    }
}
