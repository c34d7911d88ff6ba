//! Tool definitions under strict function calling.

use serde_json::{Map, Value as Json, json};

use crate::harness::{Harness, NO_LIMIT};
use crate::plugin::Run;

/// What both OpenAI and Anthropic accept, of all that a derived schema can hold.
const KEYWORDS: [&str; 8] = [
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
];

fn assert_strict(schema: &Json) {
    let schema = schema.as_object().unwrap();
    assert!(schema.keys().all(|key| KEYWORDS.contains(&key.as_str())), "{schema:?}");
    schema.get("items").into_iter().for_each(assert_strict);
    if let Some(Json::Object(properties)) = schema.get("properties") {
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(schema["required"], Json::from_iter(properties.keys().cloned()));
        properties.values().for_each(assert_strict);
    }
}

#[tokio::test(start_paused = true)]
async fn objects_are_closed_and_have_no_keyword_that_an_api_refuses() {
    let mut h = Harness::new().await;
    h.tools.require_all_arguments().add(Run::default());
    h.tools.definitions().for_each(|tool| assert_strict(&tool.parameters.clone().into()));
}

/// rig makes every property required, and changes no type.
#[tokio::test(start_paused = true)]
async fn a_model_that_must_send_every_argument_can_still_leave_the_options_out() {
    let h = Harness::new().await;
    let job = h.printing(NO_LIMIT, "out\n").await;
    let call = async |name: &str| {
        let tool = h.tools.definitions().find(|tool| tool.name == name).unwrap();
        let blank = |(name, property): (&String, &Json)| {
            let value = match property["type"].as_str() {
                _ if name == "job_id" => json!(job.id()),
                Some("string") => json!(""),
                Some("boolean") => json!(false),
                Some("array") => json!([]),
                _ => {
                    assert_eq!(property["type"][1], "null", "{name}");
                    Json::Null
                }
            };
            (name.clone(), value)
        };
        let args =
            Map::from_iter(tool.parameters["properties"].as_object().unwrap().iter().map(blank));
        h.text(name, args.into()).await
    };
    assert_eq!(call("job_output").await, "out\n[status: running]");
    assert_eq!(call("job_output").await, "(no new output)\n[status: running]");
    assert!(call("job_list").await.starts_with("bash-1 [bash] running"));
    assert_eq!(call("job_kill").await, "requested cancellation of job bash-1");
}
