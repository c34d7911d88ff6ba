//! Schemas that cost a model few tokens, and arguments as models really send them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value as Json};

use crate::text;

pub(crate) fn schema_for<T: JsonSchema>() -> Map<String, Json> {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true))
        .with_transform(RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut root = std::mem::take(schema.ensure_object());
    root.retain(|key, _| key != "description");
    root.entry("properties").or_insert_with(|| Map::new().into());
    root
}

/// Some model APIs refuse lists of types and Rust's number formats, and none needs them.
fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "default"));
    if let Some(Json::Array(types)) = schema.get("type")
        && let [only, null] = types.as_slice()
        && null == "null"
    {
        schema["type"] = only.clone();
    }
    if let Some(Json::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

pub(crate) struct Parameters(Vec<Parameter>);

struct Parameter {
    name: String,
    json_type: String,
    minimum: Option<f64>,
    is_required: bool,
}

impl Parameters {
    pub(crate) fn of(schema: &Map<String, Json>) -> Self {
        let required = schema.get("required").and_then(Json::as_array);
        let properties = schema.get("properties").and_then(Json::as_object).into_iter().flatten();
        let parameters = properties.map(|(name, property)| Parameter {
            name: name.clone(),
            json_type: property["type"].as_str().unwrap_or_default().to_owned(),
            minimum: property["minimum"].as_f64(),
            is_required: required.is_some_and(|names| names.iter().any(|other| other == name)),
        });
        Self(parameters.collect())
    }

    /// Converts each argument to its declared type where its meaning is plain, or says what is wrong.
    pub(crate) fn repair(&self, args: Json) -> Result<Json, String> {
        let mut args = match args {
            Json::Object(args) => args,
            Json::Null => Map::new(),
            _ => return Err(format!("the arguments must be a JSON object; {}", self.valid())),
        };
        for (name, value) in &mut args {
            let Some(parameter) = self.0.iter().find(|parameter| parameter.name == *name) else {
                let name = text::one_line(name, 80);
                return Err(format!("unknown argument {name:?}; {}", self.valid()));
            };
            parameter.repair(value)?;
        }
        args.retain(|_, value| !value.is_null());
        match self.0.iter().find(|known| known.is_required && !args.contains_key(&known.name)) {
            Some(missing) => Err(format!("the argument {} is required", missing.name)),
            None => Ok(args.into()),
        }
    }

    fn valid(&self) -> String {
        let mut names = Vec::from_iter(self.0.iter().map(|parameter| &*parameter.name));
        // Their order in the schema depends on which features of serde_json the build has.
        names.sort_unstable();
        if names.is_empty() {
            return "this tool takes none".to_owned();
        }
        format!("the valid ones are {}", names.join(", "))
    }
}

impl Parameter {
    fn repair(&self, value: &mut Json) -> Result<(), String> {
        let (repaired, expected) = match (self.json_type.as_str(), &*value) {
            (_, Json::Null) => return Ok(()),
            (_, Json::String(text)) if text.is_empty() && !self.is_required => {
                (Some(Json::Null), "")
            }
            ("string", Json::String(_)) | ("boolean", Json::Bool(_)) => return Ok(()),
            ("string", Json::Number(_) | Json::Bool(_)) => (Some(value.to_string().into()), ""),
            ("string", _) => (None, "a string"),
            ("boolean", _) => (boolean(value).map(Json::from), "true or false"),
            ("integer", _) => (number(value).and_then(whole), "a whole number"),
            ("number", _) => (number(value), "a number"),
            _ => return Ok(()),
        };
        *value = repaired.ok_or_else(|| {
            format!("{} must be {expected}, not {}", self.name, text::cut(&value.to_string(), 80))
        })?;
        match self.minimum.zip(value.as_f64()) {
            Some((minimum, given)) if given < minimum => {
                Err(format!("{} must be at least {minimum}, not {value}", self.name))
            }
            _ => Ok(()),
        }
    }
}

fn boolean(value: &Json) -> Option<bool> {
    value.as_str()?.trim().to_ascii_lowercase().parse().ok()
}

fn number(value: &Json) -> Option<Json> {
    match value {
        Json::Number(_) => Some(value.clone()),
        Json::String(text) => text.trim().parse().ok().map(Json::Number),
        _ => None,
    }
}

fn whole(number: Json) -> Option<Json> {
    if !number.is_f64() {
        return Some(number);
    }
    let float = number.as_f64().filter(|float| float.fract() == 0.0)?;
    Some(if float < 0.0 { (float as i64).into() } else { (float as u64).into() })
}
