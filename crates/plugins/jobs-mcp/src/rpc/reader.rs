//! Reads messages in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::message::{Error, Incoming};
use super::outline::Outline;
use super::surrogates;

/// A longer message is refused with an error. This holds a command of 1 MiB, however it is escaped.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// A message with more JSON values is refused with an error. Each can take hundreds of bytes.
pub const MAX_MESSAGE_VALUES: usize = 20_000;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Reader<R> {
    input: BufReader<R>,
    line: Line,
}

enum Line {
    Kept(Vec<u8>),
    TooLong(Outline),
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input: BufReader::new(input), line: Line::Kept(Vec::new()) }
    }

    /// `None` at the end of the input. Cancel safe.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Incoming>> {
        loop {
            let bytes = self.input.fill_buf().await?;
            let is_over = bytes.is_empty();
            let end = bytes.iter().position(|&byte| byte == b'\n');
            let len = end.map_or(bytes.len(), |end| end + 1);
            self.line.extend(&bytes[..len]);
            self.input.consume(len);
            if is_over || end.is_some() {
                let message = std::mem::replace(&mut self.line, Line::Kept(Vec::new())).parse();
                if is_over || message.is_some() {
                    return Ok(message);
                }
            }
        }
    }
}

impl Line {
    fn extend(&mut self, bytes: &[u8]) {
        if let Self::Kept(kept) = self
            && kept.len() + bytes.len() > MAX_MESSAGE_BYTES
        {
            *self = Self::TooLong(Outline::of(kept));
        }
        match self {
            Self::Kept(kept) => kept.extend_from_slice(bytes),
            Self::TooLong(outline) => outline.feed(bytes),
        }
    }

    fn parse(self) -> Option<Incoming> {
        let refuse = |outline: Outline, error| Some(Incoming::Invalid { id: outline.id, error });
        let over = |limit, unit| {
            Error::invalid_request(format_args!("the message is over the limit of {limit} {unit}"))
        };
        let mut line = match self {
            Self::Kept(line) => line,
            Self::TooLong(outline) => return refuse(outline, over(MAX_MESSAGE_BYTES, "bytes")),
        };
        if line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        if line.trim_ascii().is_empty() {
            return None;
        }
        if line.len() > MAX_MESSAGE_VALUES
            && let outline = Outline::of(&line)
            && outline.values > MAX_MESSAGE_VALUES
        {
            return refuse(outline, over(MAX_MESSAGE_VALUES, "JSON values"));
        }
        let parsed = serde_json::from_slice(&line).or_else(|_| {
            surrogates::mend(&mut line);
            serde_json::from_slice(&line)
        });
        match parsed {
            Ok(message) => Incoming::classify(message),
            Err(error) => refuse(Outline::of(&line), Error::unparsable(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn no_line_causes_a_panic_and_no_request_goes_unanswered() {
        let samples: [&[u8]; 2] = [
            br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a\"b","_meta":{}}}"#,
            br#"{"method":"ping","params":{"id":["\ud83d\ude00"]},"jsonrpc":"2.0","id":"x"}"#,
        ];
        let words: [&[u8]; 6] = [br"\ud83d", br"\", b"null", br#""id":"#, b"[", b"\xef\xbb\xbf"];
        jobs_fuzz::fuzz(2000, &samples, &words, |bytes| {
            let message = serde_json::from_slice::<Value>(bytes).unwrap_or_default();
            let incoming = Line::Kept(bytes.into()).parse();
            if message.get("method").is_some() && message["id"].is_number() {
                let (Some(Incoming::Request { id, .. })
                | Some(Incoming::Invalid { id: Some(id), .. })) = incoming
                else {
                    panic!("{incoming:?}")
                };
                assert_eq!(id, message["id"]);
            }
        });
    }
}
