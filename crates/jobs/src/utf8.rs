//! Where raw output can be cut without splitting a character.

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The length of `bytes` without a last character that is still incomplete.
///
/// ```
/// assert_eq!(jobs::utf8::whole_len(&"a日".as_bytes()[..3]), 1);
/// assert_eq!(jobs::utf8::whole_len("a日".as_bytes()), 4);
/// ```
pub fn whole_len(bytes: &[u8]) -> usize {
    let last_start = (bytes.len().saturating_sub(3)..bytes.len())
        .rev()
        .find(|&index| !is_continuation(bytes[index]));
    match last_start.map(|start| (start, str::from_utf8(&bytes[start..]))) {
        Some((start, Err(error))) if error.error_len().is_none() => start,
        _ => bytes.len(),
    }
}

/// How many leading bytes belong to a character that began earlier.
///
/// ```
/// assert_eq!(jobs::utf8::stray_head(&"日a".as_bytes()[1..]), 2);
/// ```
pub fn stray_head(bytes: &[u8]) -> usize {
    bytes.iter().take(3).take_while(|&&byte| is_continuation(byte)).count()
}
