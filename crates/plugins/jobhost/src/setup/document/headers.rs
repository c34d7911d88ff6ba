//! Keeps a TOML file's comments under the table that they were written in.
//!
//! To `toml_edit` a comment belongs to the header below it. To a person it is often a setting of the
//! table above, turned off for now.

use std::collections::BTreeMap;

use toml_edit::{DocumentMut, Item, Table};

/// The text above each header, by the header's position.
pub(super) type Headers = BTreeMap<Option<isize>, String>;

pub(super) fn list(document: &mut DocumentMut) -> Headers {
    let mut headers = Headers::new();
    visit(document, &mut |table| {
        let above = table.decor().prefix().and_then(|text| text.as_str()).unwrap_or("\n");
        headers.insert(table.position(), above.replace("\r\n", "\n"));
    });
    headers
}

/// Moves a table that has just been added below all else, the file's last comments included.
pub(super) fn put_new_ones_last(document: &mut DocumentMut) {
    let headers = list(document);
    if !headers.contains_key(&None) {
        return;
    }
    let last = headers.keys().flatten().max().map_or(1, |last| last + 1);
    let comments = Some(trailing(document)).filter(|text| text.contains('#'));
    if comments.is_some() {
        document.set_trailing("");
    }
    let mut above =
        comments.map(|text| format!("{}\n\n", text.strip_suffix('\n').unwrap_or(&text)));
    visit(document, &mut |table| {
        if table.position().is_none() {
            table.set_position(Some(last));
            above.take().into_iter().for_each(|text| table.decor_mut().set_prefix(text));
        }
    });
}

/// Hands the comments above each header that has gone since `before` to whatever came next.
pub(super) fn keep_comments(document: &mut DocumentMut, before: Headers) {
    let (left, mut comments) = (list(document), String::new());
    for (position, above) in before {
        if left.contains_key(&position) {
            visit(document, &mut |table| {
                if table.position() == position && !comments.is_empty() {
                    table.decor_mut().set_prefix(std::mem::take(&mut comments) + &above);
                }
            });
        } else if above.contains('#') {
            comments +=
                above.strip_suffix('\n').filter(|rest| rest.ends_with('\n')).unwrap_or(&above);
        }
    }
    comments += &trailing(document);
    document.set_trailing(comments);
}

fn trailing(document: &DocumentMut) -> String {
    document.trailing().as_str().unwrap_or_default().replace("\r\n", "\n")
}

/// Visits the tables below `parent` that are written with a header.
fn visit(parent: &mut Table, each: &mut dyn FnMut(&mut Table)) {
    for (_, item) in parent.iter_mut() {
        let tables = match item {
            Item::Table(table) => vec![table],
            Item::ArrayOfTables(array) => array.iter_mut().collect(),
            _ => continue,
        };
        for table in tables {
            if !(table.is_dotted() || table.is_implicit() && table.get_values().is_empty()) {
                each(table);
            }
            visit(table, each);
        }
    }
}
