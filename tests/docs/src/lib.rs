//! The Rust code of the README and the manual, which is compiled and never run.
//!
//! A page's blocks are the body of one async function. A page that links to `embedding.md#set-up`
//! continues from that code. It can use only the crates that it or `embedding.md` lists.

#![cfg(target_os = "linux")]
#![allow(unused, clippy::all, reason = "a page shows values that its reader goes on to use")]

use std::path::PathBuf;

/// What the pages leave to their reader.
struct Yours {
    model: Model,
    history: Vec<String>,
    project: PathBuf,
    my_config_file: PathBuf,
}

struct Model;

struct Call {
    name: String,
    arguments: serde_json::Value,
}

impl Model {
    async fn step(&self, history: &mut Vec<String>) -> Result<Vec<Call>, jobs::BoxError> {
        Ok(Vec::new())
    }
}

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
