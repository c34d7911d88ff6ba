//! Turns each page's Rust blocks into one async function, in which a block continues the last.

mod pages;

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use pages::{pages, parts, repository};

const SET_UP: &str = "embedding.md#set-up";

fn main() -> Result<(), Box<dyn Error>> {
    let embedding = fs::read_to_string(repository().join("docs/embedding.md"))?;
    let mut code = String::new();
    for path in pages()? {
        let page = fs::read_to_string(&path)?;
        let set_up = blocks(&embedding, "rust").next().filter(|_| page.contains(SET_UP));
        let body = Vec::from_iter(set_up.into_iter().chain(blocks(&page, "rust")));
        let name = path.file_stem().unwrap_or_default().to_string_lossy();

        writeln!(code, "mod {} {{", name.to_lowercase().replace('-', "_"))?;
        for unlisted in dependencies().filter(|name| !is_listed(name, &page, &embedding)) {
            // An empty module hides the crate.
            writeln!(code, "mod {} {{}}", unlisted.replace('-', "_"))?;
        }
        writeln!(code, "async fn page(yours: crate::Yours) -> Result<(), jobs::BoxError> {{")?;
        writeln!(
            code,
            "let crate::Yours {{ model, mut history, project, my_config_file }} = yours;"
        )?;
        // Each in a scope within the last, so that it can import a name again.
        writeln!(code, "{{{}{} Ok(()) }} }}", body.join("\n{"), "};".repeat(body.len().max(1)))?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), code)?;
    println!("cargo::rerun-if-changed=../../docs\ncargo::rerun-if-changed=../../README.md");
    println!("cargo::rerun-if-changed=../../CHANGELOG.md");
    Ok(())
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    parts(page).skip(1).step_by(2).filter_map(move |block| {
        block.strip_prefix(language).filter(|rest| !rest.starts_with(",ignore"))
    })
}

fn dependencies() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("Cargo.toml").lines().skip_while(|&line| line != "[dependencies]");
    lines.skip(1).map_while(|line| Some(line.split_once(['.', ' '])?.0))
}

/// Every page builds on the dependencies of `embedding.md`.
fn is_listed(name: &str, page: &str, embedding: &str) -> bool {
    let mut manifests = blocks(page, "toml").chain(blocks(embedding, "toml"));
    page.contains(&format!("`{name}`"))
        || manifests.any(|toml| toml.contains(&format!("\n{name} =")))
}
