//! Half of a surrogate pair, such as `"\ud83d"`, is valid JSON that JavaScript and Python both write.
//! serde_json refuses it, and rmcp then drops the request with no answer. So it becomes U+FFFD first.

use std::io;

use tokio::io::AsyncRead;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, FramedRead};
use tokio_util::io::StreamReader;

const REPLACEMENT: &[u8] = br"\ufffd";
const ESCAPE_LEN: usize = REPLACEMENT.len();

pub(super) type Mended<R> = StreamReader<FramedRead<R, Mender>, BytesMut>;

pub(super) fn mend<R: AsyncRead>(json_lines: R) -> Mended<R> {
    StreamReader::new(FramedRead::new(json_lines, Mender))
}

pub(super) struct Mender;

impl Decoder for Mender {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let done = mend_in_place(buffer);
        Ok((done > 0).then(|| buffer.split_to(done)))
    }
}

/// Returns how many bytes are done. The rest may be a pair that has not arrived whole.
fn mend_in_place(bytes: &mut [u8]) -> usize {
    let mut at = 0;
    while let Some(plain) = bytes[at..].iter().position(|&byte| byte == b'\\') {
        at += plain;
        let rest = &mut bytes[at..];
        if rest.len() < 2 * ESCAPE_LEN && !rest.contains(&b'\n') {
            return at;
        }
        at += match (code_unit(rest), rest.get(ESCAPE_LEN..).and_then(code_unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE_LEN,
            (Some(0xD800..=0xDFFF), _) => {
                rest[..ESCAPE_LEN].copy_from_slice(REPLACEMENT);
                ESCAPE_LEN
            }
            // The escaped byte may be a backslash.
            _ => 2,
        };
    }
    bytes.len()
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.get(..ESCAPE_LEN)?.strip_prefix(br"\u")?;
    u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;

    #[tokio::test]
    async fn only_unpaired_halves_change_wherever_the_input_is_split() {
        let input = concat!(r#""\uD83D\ud83d\ude00\ude00 \\ud83d \u00e9\n\ud83d""#, "\n\\\n");
        let expected = concat!(r#""\ufffd\ud83d\ude00\ufffd \\ud83d \u00e9\n\ufffd""#, "\n\\\n");
        for at in 0..input.len() {
            let (first, second) = input.as_bytes().split_at(at);
            let mut mended = String::new();
            super::mend(first.chain(second)).read_to_string(&mut mended).await.unwrap();
            assert_eq!(mended, expected, "split at {at}");
        }
    }
}
