//! Every link between the pages leads to a file, and to a heading if it names one.

#[path = "../pages.rs"]
mod pages;

use std::{fs, io};

use pages::{pages, parts};

fn prose(page: &str) -> impl Iterator<Item = &str> {
    parts(page).step_by(2)
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    let headings = prose(page).flat_map(str::lines).filter(|line| line.starts_with('#'));
    headings.map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    })
}

#[test]
fn every_link_leads_somewhere() -> io::Result<()> {
    let mut broken = Vec::new();
    for path in pages()? {
        let page = fs::read_to_string(&path)?;
        let links = prose(&page).flat_map(|text| text.split("](").skip(1));
        for (link, _) in links.filter_map(|rest| rest.split_once(')')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_sound = link.contains("://")
                || target.exists()
                    && (anchor.is_empty()
                        || anchors(&fs::read_to_string(target)?).any(|known| known == anchor));
            if !is_sound {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    Ok(())
}
