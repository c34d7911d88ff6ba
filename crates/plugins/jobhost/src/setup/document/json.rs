//! JSON, with its order and indentation kept.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{Step, Syntax};

pub(super) fn parse(text: &str) -> Result<(Value, Box<dyn Syntax>)> {
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let value: Value = serde_json::from_str(text)?;
    ensure!(value.is_object(), "it does not hold a JSON object");
    let root = CstRootNode::parse(text, &Default::default())?;
    root.children().iter().try_for_each(refuse_repeated_keys)?;
    Ok((value, Box::new(root)))
}

/// A client reads the last of them, and an edit would go to the first.
fn refuse_repeated_keys(node: &CstNode) -> Result<()> {
    let entries = node.as_object().map(|object| object.properties()).unwrap_or_default();
    let mut seen = HashSet::new();
    for key in entries.iter().filter_map(|entry| entry.decoded_name()) {
        ensure!(seen.insert(key.clone()), "an object has the key {key:?} twice; merge the two");
    }
    node.children().iter().try_for_each(refuse_repeated_keys)
}

impl Syntax for CstRootNode {
    fn set(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()> {
        let table = table(self, tables)?;
        match table.get(key) {
            Some(entry) => entry.set_value(convert(value)),
            None => drop(table.append(key, convert(value))),
        }
        Some(())
    }

    fn push(&mut self, tables: &[&str], key: &str, value: &Value) -> Option<()> {
        table(self, tables)?.array_value_or_create(key)?.append(convert(value));
        Some(())
    }

    fn remove(&mut self, parents: &[Step], last: Step) -> Option<()> {
        let parent = parents.iter().try_fold(self.value()?, |node, &step| child(&node, step))?;
        match last {
            Step::Key(key) => parent.as_object()?.get(key)?.remove(),
            Step::Index(_) => child(&parent, last)?.remove(),
        }
        Some(())
    }
}

fn table(root: &CstRootNode, keys: &[&str]) -> Option<CstObject> {
    keys.iter().try_fold(root.object_value()?, |table, key| table.object_value_or_create(key))
}

fn child(node: &CstNode, step: Step) -> Option<CstNode> {
    match step {
        Step::Key(key) => node.as_object()?.get(key)?.value(),
        Step::Index(index) => node.as_array()?.elements().into_iter().nth(index),
    }
}

fn convert(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(convert).collect()),
        Value::Object(entries) => CstInputValue::Object(
            entries.iter().map(|(key, value)| (key.clone(), convert(value))).collect(),
        ),
    }
}
