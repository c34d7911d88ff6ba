//! Serializes an environment as strings of bytes. An `OsString` would go one byte at a time.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use serde::{Deserialize, Deserializer, Serializer};
use serde_bytes::{ByteBuf, Bytes};

type Variables = BTreeMap<OsString, OsString>;

pub(crate) fn serialize<S: Serializer>(env: &Variables, serializer: S) -> Result<S::Ok, S::Error> {
    let pairs = env.iter().map(|(name, value)| [name, value].map(|s| Bytes::new(s.as_bytes())));
    serializer.collect_seq(pairs)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Variables, D::Error> {
    let pairs = Vec::<[ByteBuf; 2]>::deserialize(source)?.into_iter();
    Ok(pairs.map(|pair| pair.map(|bytes| OsString::from_vec(bytes.into_vec())).into()).collect())
}
