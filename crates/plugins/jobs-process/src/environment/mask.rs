//! Hides the passwords of proxies and indexes, which commands get and models should not.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::routes::directs_traffic;

/// A shorter password, or a plain word, is hidden only in its address: elsewhere it is other text.
const MIN_DISTINCT_BYTES: usize = 8;
/// Output that ends in this much of a password is taken to go on with the rest.
const MIN_START_BYTES: usize = 4;

/// Overwrites passwords in a stream of output with `*`. Offsets stay as they are, and nothing is
/// held back. [`Tree::mask`](crate::Tree::mask) makes one, and a [`Capture`](crate::Capture) has its own.
///
/// This guards against accidents, such as `env` or `curl -v`. A command can still spell one out.
#[derive(Clone, Default)]
pub struct Mask {
    secrets: Vec<Secret>,
    /// The end of the output so far, in which a secret may have begun.
    recent: Vec<u8>,
}

#[derive(Clone, PartialEq)]
struct Secret {
    text: Vec<u8>,
    hidden: Range<usize>,
}

impl Mask {
    pub(crate) fn of(
        env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        let mut mask = Self::default();
        for (name, value) in env {
            if memchr::memchr2(b'@', b'=', value.as_ref().as_encoded_bytes()).is_some()
                && let value = value.as_ref().to_string_lossy()
                && directs_traffic(&name.as_ref().to_string_lossy(), &value)
            {
                value.split([' ', '\n']).for_each(|word| mask.learn(word));
            }
        }
        mask
    }

    fn learn(&mut self, word: &str) {
        if let Some((_, password)) = word.split_once("Password=") {
            return self.learn_password("Password=", password, "");
        }
        let addresses = word.split("://").skip(word.contains("://").into());
        let authorities = addresses.flat_map(|address| address.split('/').next());
        for (login, _host) in authorities.flat_map(|authority| authority.rsplit_once('@')) {
            match login.split_once(':') {
                Some((user, password)) if !password.is_empty() => {
                    self.learn_password(&format!("{user}:"), password, "@");
                    // As in an `Authorization` header.
                    let basic = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(login)));
                    self.add("Basic ", &basic, "");
                }
                // A token in the place of the user.
                _ if login.len() >= 2 * MIN_DISTINCT_BYTES => {
                    self.learn_password("//", login.trim_end_matches(':'), "");
                }
                _ => {}
            }
        }
    }

    fn learn_password(&mut self, before: &str, password: &str, after: &str) {
        for spelling in [password, &percent_decode_str(password).decode_utf8_lossy()] {
            let is_word = spelling.bytes().all(|byte| byte.is_ascii_alphabetic());
            let min_len = MIN_DISTINCT_BYTES * if is_word { 2 } else { 1 };
            match spelling.len() >= min_len {
                true => self.add("", spelling, ""),
                false => self.add(before, spelling, after),
            }
        }
    }

    fn add(&mut self, before: &str, hidden: &str, after: &str) {
        let text = [before, hidden, after].concat().into_bytes();
        let secret = Secret { text, hidden: before.len()..before.len() + hidden.len() };
        if !hidden.is_empty() && !self.secrets.contains(&secret) {
            self.secrets.push(secret);
        }
    }

    /// The next piece of output, as it may be shown.
    pub fn apply<'a>(&mut self, output: &'a [u8]) -> Cow<'a, [u8]> {
        let mut shown = Cow::Borrowed(output);
        let Some(longest) = self.secrets.iter().map(|secret| secret.text.len()).max() else {
            return shown;
        };
        let (window, old) = ([&self.recent, output].concat(), self.recent.len());
        for secret in &self.secrets {
            for start in secret.starts_in(&window) {
                let place = |at: usize| (start + at).clamp(old, window.len()) - old;
                shown.to_mut()[place(secret.hidden.start)..place(secret.hidden.end)].fill(b'*');
            }
        }
        self.recent = window[window.len().saturating_sub(longest)..].to_vec();
        shown
    }
}

impl Secret {
    fn starts_in<'a>(&'a self, window: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let telling = self.hidden.start + MIN_START_BYTES.min(self.hidden.len());
        let cut_off = (telling..self.text.len()).filter(|&len| window.ends_with(&self.text[..len]));
        memmem::find_iter(window, &self.text).chain(cut_off.map(|len| window.len() - len))
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mask").field("secrets", &self.secrets.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(value: &str, pieces: &[&str]) -> String {
        let mut mask = Mask::of([("GOPROXY", value)]);
        let bytes = pieces.iter().flat_map(|piece| mask.apply(piece.as_bytes()).into_owned());
        String::from_utf8(bytes.collect()).unwrap()
    }

    #[test]
    fn a_password_is_hidden_in_each_spelling() {
        let cases = [
            (
                "http://me:pw@h",
                "pw http://me:pw@h/ Basic bWU6cHc=",
                "pw http://me:**@h/ Basic ********",
            ),
            ("me:password@h:1", "password me:password@h", "password me:********@h"),
            ("http://me:s3cret%40x@h", "s3cret%40x s3cret@x", "********** ********"),
            ("https://a:b@h/,https://c:d@i,direct", "a:b@ c:d@", "a:*@ c:*@"),
            ("https://0123456789abcdef@h", "0123456789abcdef", "****************"),
            ("-Dhttp.proxyHost=h -Dhttp.proxyPassword=pw", "Password=pw h", "Password=** h"),
            ("https://git@h", "https://git@h", "https://git@h"),
        ];
        for (value, output, expected) in cases {
            assert_eq!(shown(value, &[output]), expected);
        }
    }

    #[test]
    fn a_password_that_is_split_between_reads_shows_three_bytes_at_most() {
        let output = "<hunter2hunter3>";
        for cut in 0..output.len() {
            let (start, end) = output.split_at(cut);
            let text = shown("http://me:hunter2hunter3@h", &[start, end]);
            assert!(text.starts_with('<') && text.ends_with("***********>"), "{text}");
            assert_eq!(text.len(), output.len());
        }
    }
}
