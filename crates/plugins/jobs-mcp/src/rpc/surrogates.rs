//! Half of a surrogate pair, such as `"\ud83d"`, is valid JSON that JavaScript and Python both write.
//! serde_json refuses it, so it becomes U+FFFD.

const REPLACEMENT: &[u8] = br"\ufffd";
const ESCAPE_LEN: usize = REPLACEMENT.len();

pub(super) fn mend(mut json: &mut [u8]) {
    while let Some(plain) = json.iter().position(|&byte| byte == b'\\') {
        let rest = &mut json[plain..];
        let len = match (code_unit(rest), rest.get(ESCAPE_LEN..).and_then(code_unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_LEN,
            (Some(0xD800..=0xDFFF), _) => {
                rest[..ESCAPE_LEN].copy_from_slice(REPLACEMENT);
                ESCAPE_LEN
            }
            // The escaped byte may be a backslash.
            _ => 2,
        };
        json = rest.get_mut(len..).unwrap_or_default();
    }
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.get(..ESCAPE_LEN)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_unpaired_halves_change() {
        let mut json = br#""\uD83D\ud83d\ude00\ude00 \\ud83d \u00e9\n\ud83d"\"#.to_vec();
        super::mend(&mut json);
        assert_eq!(json, br#""\ufffd\ud83d\ude00\ufffd \\ud83d \u00e9\n\ufffd"\"#);
    }
}
