//! A command's environment on its way to `execve`.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

/// Each as `name=value` and a NUL. A supervisor keeps every page that it has written to, and one
/// buffer takes far fewer than a map would.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Variables(#[serde(with = "serde_bytes")] Vec<u8>);

impl Variables {
    pub(crate) fn new(env: &BTreeMap<OsString, OsString>) -> io::Result<Self> {
        let mut all = Self::default();
        env.iter().try_for_each(|(name, value)| all.add(name, value))?;
        Ok(all)
    }

    pub(crate) fn add(&mut self, name: &OsStr, value: &OsStr) -> io::Result<()> {
        let parts = [name.as_bytes(), b"=", value.as_bytes()];
        if parts.iter().any(|part| part.contains(&0)) {
            let cause = format!("the variable {name:?} holds a NUL byte");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        parts.iter().for_each(|part| self.0.extend_from_slice(part));
        self.0.push(0);
        Ok(())
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &CStr> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let entry = CStr::from_bytes_until_nul(rest).ok()?;
            rest = &rest[entry.count_bytes() + 1..];
            Some(entry)
        })
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.entries().filter_map(|entry| {
            let mut parts = entry.to_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            parts.next().zip(parts.next())
        })
    }
}
