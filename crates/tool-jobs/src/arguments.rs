//! Arguments as models really send them.

use schemars::Schema;
use serde_json::{Map, Value as Json};

use crate::{schema, text};

pub(crate) struct Parameters(Vec<Parameter>);

struct Parameter {
    name: String,
    json_type: String,
    /// The type of an array's items.
    item_type: String,
    minimum: Option<f64>,
    is_required: bool,
}

impl Parameters {
    pub(crate) fn of(schema: &Schema) -> Self {
        let Some(object) = schema.as_object() else { return Self(Vec::new()) };
        let properties = object.get("properties").and_then(Json::as_object).into_iter().flatten();
        let parameters = properties.map(|(name, property)| Parameter {
            name: name.clone(),
            json_type: schema::type_of(property).unwrap_or_default().to_owned(),
            item_type: schema::type_of(&property["items"]).unwrap_or_default().to_owned(),
            minimum: property["minimum"].as_f64(),
            is_required: schema::is_required(object, name),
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
        let name = &self.name;
        if !self.is_required && value.as_str() == Some("") {
            *value = Json::Null;
        }
        if value.is_null() {
            return Ok(());
        }
        if self.json_type == "array" {
            return self.repair_list(value);
        }
        convert(value, &self.json_type)
            .map_err(|expected| format!("{name} must be {expected}, not {}", quoted(value)))?;
        match self.minimum.zip(value.as_f64()) {
            Some((minimum, given)) if given < minimum => {
                Err(format!("{name} must be at least {minimum}, not {value}"))
            }
            _ => Ok(()),
        }
    }

    /// A list also comes as its JSON in a string, or as its only item.
    fn repair_list(&self, value: &mut Json) -> Result<(), String> {
        let mut items = match value.take() {
            Json::Array(items) => items,
            Json::String(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into()]),
            only => vec![only],
        };
        for item in &mut items {
            convert(item, &self.item_type).map_err(|expected| {
                format!("each of {} must be {expected}, not {}", self.name, quoted(item))
            })?;
        }
        *value = items.into();
        Ok(())
    }
}

/// Gives `value` this type, or leaves it and says what was expected.
fn convert(value: &mut Json, json_type: &str) -> Result<(), &'static str> {
    *value = match (json_type, &*value) {
        ("string", Json::String(_)) | ("boolean", Json::Bool(_)) => return Ok(()),
        ("string", Json::Number(_) | Json::Bool(_)) => value.to_string().into(),
        ("string", _) => return Err("a string"),
        ("boolean", _) => boolean(value).ok_or("true or false")?.into(),
        ("integer", _) => number(value).and_then(whole).ok_or("a whole number")?,
        ("number", _) => number(value).ok_or("a number")?,
        _ => return Ok(()),
    };
    Ok(())
}

fn quoted(value: &Json) -> String {
    text::cut(&value.to_string(), 80).into_owned()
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
