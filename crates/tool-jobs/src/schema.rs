//! Schemas that cost a model few tokens, and that strict function calling accepts.
//!
//! OpenAI's strict mode wants every object closed and every property required, and rig rewrites a
//! schema to that end. An option must then have a value that means "none". Anthropic allows only 16
//! unions in a request, so `null` is offered only where there is no such value already: `""`, `[]`
//! and `false` serve for their types.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value as Json};

/// Annotations that no model needs, and bounds that Anthropic refuses.
const DROPPED: &[&str] = &[
    "title",
    "format",
    "default",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
];

/// All that `T` says of itself.
pub(crate) fn derive<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| Map::new().into());
    schema
}

/// What a model is shown of `schema`.
pub(crate) fn offer(schema: Schema) -> Map<String, Json> {
    rewritten(schema, simplify)
}

/// An [offer] in which every property is required.
pub(crate) fn require_all(offer: Map<String, Json>) -> Map<String, Json> {
    rewritten(offer.into(), |schema| {
        if let Some(Json::Object(properties)) = schema.get("properties") {
            let names = Json::from_iter(properties.keys().cloned());
            schema.insert("required".into(), names);
        }
    })
}

/// The one type of a property, leaving `null` aside.
pub(crate) fn type_of(property: &Json) -> Option<&str> {
    match &property["type"] {
        Json::Array(types) => match types.as_slice() {
            [only, null] if null == "null" => only.as_str(),
            _ => None,
        },
        only => only.as_str(),
    }
}

pub(crate) fn is_required(object: &Map<String, Json>, name: &str) -> bool {
    let names = object.get("required").and_then(Json::as_array);
    names.is_some_and(|names| names.iter().any(|other| other == name))
}

fn rewritten(mut schema: Schema, rewrite: fn(&mut Map<String, Json>)) -> Map<String, Json> {
    let each = |schema: &mut Schema| schema.as_object_mut().into_iter().for_each(rewrite);
    RecursiveTransform(each).transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

fn simplify(schema: &mut Map<String, Json>) {
    schema.retain(|key, _| !DROPPED.contains(&key.as_str()));
    if let Some(variants) = schema.remove("oneOf") {
        schema.insert("anyOf".into(), variants);
    }
    if let Some(Json::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    let Some(Json::Object(mut properties)) = schema.remove("properties") else { return };
    for (_, property) in properties.iter_mut().filter(|(name, _)| !is_required(schema, name)) {
        let is_open = property.get("enum").is_none();
        match type_of(property) {
            Some(only @ ("string" | "array" | "boolean")) if is_open => {
                property["type"] = only.into();
            }
            Some(only) if is_open => property["type"] = [only, "null"].into(),
            _ => {}
        }
    }
    schema.insert("properties".into(), properties.into());
    schema.entry("additionalProperties").or_insert(false.into());
}
