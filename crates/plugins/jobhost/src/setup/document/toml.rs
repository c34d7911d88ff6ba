//! TOML, with its comments and order kept.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

use super::{Step, Syntax, headers};

pub(super) fn parse(text: &str) -> Result<(Value, Box<dyn Syntax>)> {
    Ok((toml::from_str(text)?, Box::new(text.parse::<DocumentMut>()?)))
}

impl Syntax for DocumentMut {
    fn set(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()> {
        let (table, mut value) = (table(self, tables)?, convert(value)?);
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, value.into())),
        }
        headers::put_new_ones_last(self);
        Some(())
    }

    fn push(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()> {
        let (table, value) = (table(self, tables)?, convert(value)?);
        if !table.contains_key(key) {
            table.insert(key, ArrayOfTables::new().into());
        }
        match table.get_mut(key)? {
            Item::ArrayOfTables(array) => array.push(Item::from(value).into_table().ok()?),
            other => other.as_array_mut()?.push(value),
        }
        headers::put_new_ones_last(self);
        Some(())
    }

    fn remove(&mut self, parents: &[Step], last: Step) -> Option<()> {
        let before = headers::list(self);
        let parent = parents.iter().try_fold(self.as_item_mut(), |item, step| match *step {
            Step::Key(key) => item.get_mut(key),
            Step::Index(index) => item.get_mut(index),
        })?;
        match (parent, last) {
            (table, Step::Key(key)) => drop(table.as_table_like_mut()?.remove(key)),
            (Item::ArrayOfTables(array), Step::Index(index)) => drop(array.remove(index)),
            (array, Step::Index(index)) => drop(array.as_array_mut()?.remove(index)),
        }
        headers::keep_comments(self, before);
        Some(())
    }
}

fn table<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> Option<&'a mut dyn TableLike> {
    keys.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| {
        if !table.contains_key(key) {
            let mut new = Table::new();
            // It gets a header only once it has a value of its own.
            new.set_implicit(true);
            table.insert(key, new.into());
        }
        table.get_mut(key)?.as_table_like_mut()
    })
}

fn convert(value: &Value) -> Option<toml_edit::Value> {
    value.serialize(ValueSerializer::new()).ok()
}
