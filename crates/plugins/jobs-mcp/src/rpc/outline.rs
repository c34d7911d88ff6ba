//! What can be learned of a message in constant memory, however large or broken it is.
//!
//! A client waits for ever unless an error bears its request's id, and some clients write that last.

use serde_json::Value;

use super::message::is_id;

const MAX_MEMBER_BYTES: usize = 512;

#[derive(Default)]
pub(super) struct Outline {
    /// About how many values the message holds.
    pub(super) values: usize,
    pub(super) id: Option<Value>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The start of the top-level member that is being read.
    member: Vec<u8>,
}

impl Outline {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_in_string {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
            } else {
                match byte {
                    b'"' => self.is_in_string = true,
                    b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                    b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                    b',' => self.values += 1,
                    _ => {}
                }
                if matches!((self.depth, byte), (1, b'{' | b',') | (0, b'}')) {
                    self.end_member();
                    continue;
                }
            }
            if self.member.len() < MAX_MEMBER_BYTES {
                self.member.push(byte);
            }
        }
    }

    fn end_member(&mut self) {
        let name_cut = self.member.trim_ascii_start().strip_prefix(br#""id""#);
        if let Some(value) = name_cut.and_then(|rest| rest.trim_ascii_start().strip_prefix(b":")) {
            self.id = serde_json::from_slice(value).ok().filter(is_id);
        }
        self.member.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_top_level_id_is_found_wherever_the_input_is_split() {
        let message = br#"{"params":{"id":1,"a":["\\",",\"id\":2}"]}, "id" : "x,}" ,"b":{"id":3}}"#;
        for at in 0..message.len() {
            let mut outline = Outline::of(&message[..at]);
            outline.feed(&message[at..]);
            assert_eq!(outline.id, Some("x,}".into()), "split at {at}");
        }
        assert_eq!(Outline::of(br#"{"id":7,"params":{"cut"#).id, Some(7.into()));
        assert_eq!(Outline::of(br#"[{"id":7}]"#).id, None);
    }
}
