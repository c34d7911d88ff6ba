//! Raw output to the text that a model should see.

use jobs::utf8;
use memchr::{memchr, memchr3, memrchr, memrchr_iter};

const BEL: u8 = 0x07;
pub(crate) const ESC: u8 = 0x1b;
/// Starts U+0080 to U+00BF, of which the first half are control characters.
const C1_LEAD: u8 = 0xc2;
/// Anything longer is taken for text behind a stray escape byte.
const MAX_ESCAPE_BYTES: usize = 16 * 1024;

/// Removes escape sequences and control bytes, and keeps the last frame of each redrawn line.
///
/// Every line feed of the input is in the text, and ends whatever sequence was open. So no bytes can
/// hide a later line. How the input is split between calls makes no difference.
///
/// ```
/// use tool_jobs::Renderer;
///
/// assert_eq!(Renderer::render(b"10%\r\x1b[32m100%\x1b[0m\r\ndone\n"), "100%\ndone\n");
///
/// let mut renderer = Renderer::default();
/// renderer.feed(b"one\ntw");
/// assert_eq!(renderer.take_lines(), "one\n");
/// renderer.feed(b"o");
/// renderer.finish();
/// assert_eq!(renderer.text(), "two");
/// ```
#[derive(Debug, Default)]
pub struct Renderer {
    text: String,
    /// Where the unfinished line starts in `text`.
    line_start: usize,
    /// After a carriage return, where the next frame starts. It replaces the frame before it only
    /// once it shows something, because programs often end on a frame of blanks.
    next_frame: Option<usize>,
    /// An incomplete character or escape sequence.
    held: Vec<u8>,
    redraws: u64,
}

impl Renderer {
    /// Renders a whole output.
    pub fn render(raw: &[u8]) -> String {
        let mut renderer = Self::default();
        renderer.feed(raw);
        renderer.finish();
        renderer.into_text()
    }

    /// Renders more bytes. An incomplete character or sequence at their end is held back.
    pub fn feed(&mut self, raw: &[u8]) {
        let joined;
        let raw = if self.held.is_empty() {
            raw
        } else {
            joined = [&std::mem::take(&mut self.held), raw].concat();
            &joined
        };
        let (complete, incomplete) = raw.split_at(complete_len(raw));
        self.consume(complete);
        self.held.extend_from_slice(incomplete);
    }

    /// Renders what was held back, now that nothing will complete it.
    pub fn finish(&mut self) {
        let held = std::mem::take(&mut self.held);
        self.consume(&held);
    }

    /// The text so far. Its last line can still change.
    pub fn text(&self) -> &str {
        &self.text[..self.next_frame.unwrap_or(self.text.len())]
    }

    /// The text so far, by value.
    pub fn into_text(mut self) -> String {
        self.text.truncate(self.text().len());
        self.text
    }

    /// Removes the finished lines from the text, and returns them.
    pub fn take_lines(&mut self) -> String {
        let lines = self.text[..self.line_start].to_owned();
        self.drop_front(self.line_start);
        lines
    }

    /// Removes all the text so far, and returns it. No redraw can replace it any more.
    pub fn take_text(&mut self) -> String {
        let text = self.text().to_owned();
        self.drop_front(text.len());
        text
    }

    /// How many bytes at the end of the input are not rendered yet.
    pub fn held_back(&self) -> usize {
        self.held.len()
    }

    pub(crate) fn line_start(&self) -> usize {
        self.line_start
    }

    /// Rises whenever text of the unfinished line is replaced.
    pub(crate) fn redraws(&self) -> u64 {
        self.redraws
    }

    pub(crate) fn drop_front(&mut self, len: usize) {
        self.text.drain(..len);
        self.line_start = self.line_start.saturating_sub(len);
        self.next_frame = self.next_frame.map(|start| start.saturating_sub(len));
    }

    /// Ends the unfinished line where the input breaks off, and drops what was held back.
    pub(crate) fn break_line(&mut self) {
        self.held.clear();
        if self.text().len() > self.line_start {
            self.consume(b"\n");
        }
    }

    fn consume(&mut self, raw: &[u8]) {
        let decoded = simdutf8::basic::from_utf8(raw)
            .map_or_else(|_| String::from_utf8_lossy(raw), Into::into);
        // Line feeds are looked for only where it matters, and from where that was last done.
        let (mut rest, mut searched) = (&*decoded, self.text.len());
        while !rest.is_empty() {
            let len = match rest.as_bytes() {
                [b'\r', ..] => self.carriage_return(&mut searched, 1),
                sequence @ [ESC, ..] => {
                    match &sequence[..escape_len(sequence, true).unwrap_or(1)] {
                        to_column_one @ (b"\x1b[G" | b"\x1b[0G" | b"\x1b[1G") => {
                            self.carriage_return(&mut searched, to_column_one.len())
                        }
                        sequence => sequence.len(),
                    }
                }
                [C1_LEAD, 0x80..=0x9f, ..] => 2,
                controls @ [first, ..] if is_control(*first) => controls
                    .iter()
                    .take_while(|&&byte| is_control(byte) && byte != ESC && byte != b'\r')
                    .count(),
                text => {
                    let len = 1 + plain_len(&text[1..]);
                    self.print(&rest[..len], &mut searched);
                    len
                }
            };
            rest = &rest[len..];
        }
        self.find_line_start(&mut searched);
    }

    fn find_line_start(&mut self, searched: &mut usize) {
        if let Some(line_end) = memrchr(b'\n', &self.text.as_bytes()[*searched..]) {
            self.line_start = *searched + line_end + 1;
        }
        *searched = self.text.len();
    }

    /// Passes `len` through, for the caller's convenience.
    fn carriage_return(&mut self, searched: &mut usize, len: usize) -> usize {
        self.find_line_start(searched);
        self.text.truncate(self.text().len());
        *searched = self.text.len();
        self.next_frame = Some(self.text.len()).filter(|&end| end > self.line_start);
        len
    }

    fn print(&mut self, mut plain: &str, searched: &mut usize) {
        if let Some(frame) = self.next_frame {
            let line_end = memchr(b'\n', plain.as_bytes());
            if !plain[..line_end.unwrap_or(plain.len())].trim_ascii().is_empty() {
                self.text.drain(self.line_start..frame);
                self.redraws += 1;
                self.next_frame = None;
            } else if let Some(line_end) = line_end {
                self.text.truncate(frame);
                plain = &plain[line_end..];
                self.next_frame = None;
            }
            *searched = self.text.len();
        }
        self.text.push_str(plain);
    }
}

/// Without branches, so that the compiler can use vector instructions.
fn is_control(byte: u8) -> bool {
    ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7f)
}

/// How many leading bytes need no interpreting.
fn plain_len(raw: &[u8]) -> usize {
    let is_special = |byte: u8| is_control(byte) | (byte == C1_LEAD);
    let is_plain =
        |block: &&[u8; 16]| !block.iter().fold(false, |any, &byte| any | is_special(byte));
    let start = raw.as_chunks().0.iter().take_while(is_plain).count() * 16;
    start + raw[start..].iter().take_while(|&&byte| !is_special(byte)).count()
}

/// The length of `raw` without a last character or sequence that more input could complete.
fn complete_len(raw: &[u8]) -> usize {
    let raw = &raw[..utf8::whole_len(raw)];
    let recent = raw.len().saturating_sub(MAX_ESCAPE_BYTES);
    // The last escape byte may be half of what ends the sequence before it.
    let starts = memrchr_iter(ESC, &raw[recent..]).take(2).map(|start| recent + start);
    starts.filter(|&start| escape_len(&raw[start..], false).is_none()).min().unwrap_or(raw.len())
}

/// The length of the ECMA-48 sequence that starts `raw`, or `None` if more input must tell.
/// Of a broken sequence only the introducer counts, so that the text behind it is kept.
pub(crate) fn escape_len(raw: &[u8], is_last: bool) -> Option<usize> {
    let is_last = is_last || raw.len() >= MAX_ESCAPE_BYTES;
    let raw = &raw[..raw.len().min(MAX_ESCAPE_BYTES)];
    let ending_in = |start: usize, last_prefix_byte: u8| {
        let prefix =
            raw[start..].iter().take_while(|byte| (b' '..=last_prefix_byte).contains(byte));
        let end = start + prefix.count();
        match raw.get(end) {
            Some(b'0'..=b'~') => Some(end + 1),
            Some(_) => Some(start),
            None => is_last.then_some(start),
        }
    };
    match raw.get(1) {
        Some(b'[') => ending_in(2, b'?'),
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            let end = memchr3(BEL, ESC, b'\n', &raw[2..]).map_or(raw.len(), |len| 2 + len);
            match raw[end..] {
                [BEL, ..] => Some(end + 1),
                [ESC, b'\\', ..] => Some(end + 2),
                [] | [ESC] => is_last.then_some(2),
                _ => Some(2),
            }
        }
        _ => ending_in(1, b'/'),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn renders_what_programs_print() {
        let cases: &[(&[u8], &str)] = &[
            (b"a\r\nb\r\r\nc", "a\nb\nc"),
            (b"\r 1%\r 2%\r100%\n", "100%\n"),
            (b"last frame\r          \r\nnext", "last frame\nnext"),
            (b"Building [=>  ]\r\x1b[K   Compiling x\n", "   Compiling x\n"),
            (b"|\x1b[1G\x1b[0K/\x1b[1Gdone", "done"),
            (b"a\tb\x00\x07\x7f\xc2\x9bc \xc2\xa9", "a\tbc ©"),
            (b"\x1b]8;;file:///x\x1b\\link\x1b]8;;\x07 \x1b(B\x1b[38;5;1mred\x1b7", "link red"),
            (b"\x1b]0;never closed\nerror: real\n", "0;never closed\nerror: real\n"),
            (b"\x1b[12\nreal\x1b", "12\nreal"),
            (b"\xff\xe6\x97", "\u{fffd}\u{fffd}"),
        ];
        for (raw, text) in cases {
            assert_eq!(Renderer::render(raw), *text, "{:?}", raw.escape_ascii().to_string());
        }
    }

    fn noise() -> impl Strategy<Value = Vec<u8>> {
        let tricky = b"\x1b\x1b\x1b[[]P\\\x07\r\r\n 1;Gm\xc2\x9b\xa9\xe6\x97\xa5\xf0".to_vec();
        prop::collection::vec(
            prop_oneof![4 => prop::sample::select(tricky), 1 => any::<u8>()],
            0..80,
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_split_gives_the_same_text(raw in noise(), sizes in prop::collection::vec(1..9_usize, 80)) {
            let (mut renderer, mut rest, mut text) = (Renderer::default(), &raw[..], String::new());
            for size in sizes {
                let (piece, after) = rest.split_at(size.min(rest.len()));
                renderer.feed(piece);
                text += &renderer.take_lines();
                rest = after;
            }
            renderer.finish();
            prop_assert_eq!(text + renderer.text(), Renderer::render(&raw));
        }

        #[test]
        fn no_bytes_hide_a_later_line(raw in noise()) {
            let text = Renderer::render(&[&raw[..], b"\nerror: real\n"].concat());
            prop_assert!(text.ends_with("\nerror: real\n"));
            prop_assert_eq!(text.lines().count(), raw.split(|&byte| byte == b'\n').count() + 1);
            prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        }
    }
}
