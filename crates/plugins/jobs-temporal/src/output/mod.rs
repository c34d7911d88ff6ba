//! A job's output in an object store.

mod reader;
mod store;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use self::reader::Reader;
pub(crate) use self::store::Store;
pub(crate) use self::writer::Writer;
