//! An OpenAI-compatible endpoint on loopback, whose every answer the test gives by hand.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::{Json, Router};
use rig_core::providers::openai::{OpenAI, OpenAIConfig};
use rig_reqwest::{ReqwestClient, reqwest};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

/// How long anything may take on a loaded machine.
pub(crate) async fn patiently<T>(event: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), event).await.expect("it never happened")
}

pub(crate) struct Endpoint {
    pub(crate) client: OpenAI,
    requests: mpsc::UnboundedReceiver<Request>,
}

pub(crate) struct Request {
    pub(crate) body: Value,
    response: oneshot::Sender<(StatusCode, Json<Value>)>,
}

impl Endpoint {
    pub(crate) async fn start() -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let relay = |Json(body)| async move {
            let (response, answered) = oneshot::channel();
            sender.send(Request { body, response }).ok();
            answered.await.map_err(|_| StatusCode::GONE)
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(relay)).into_future());

        let http = ReqwestClient::from(reqwest::Client::builder().no_proxy().build().unwrap());
        Self { client: OpenAIConfig::new("dummy").with_base_url(url).connect(http), requests }
    }

    /// The next request, whose last message must hold `text`.
    pub(crate) async fn expect(&mut self, text: &str) -> Request {
        let request = self.next().await;
        let messages = request.messages();
        assert!(messages.last().unwrap().contains(text), "no {text:?} at the end of {messages:#?}");
        request
    }

    pub(crate) async fn next(&mut self) -> Request {
        patiently(self.requests.recv()).await.unwrap()
    }

    pub(crate) async fn assert_no_request(&mut self) {
        let next = tokio::time::timeout(Duration::from_millis(200), self.requests.recv()).await;
        assert_eq!(next.ok().flatten().map(|request| request.messages()), None);
    }
}

impl Request {
    /// Each message, as `role: content`.
    pub(crate) fn messages(&self) -> Vec<String> {
        let show = |message: &Value| {
            let content = &message["content"];
            let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
            let texts = Vec::from_iter(parts.chain([content]).filter_map(Value::as_str));
            format!("{}: {}", message["role"].as_str().unwrap(), texts.join("\n"))
        };
        self.body["messages"].as_array().unwrap().iter().map(show).collect()
    }

    pub(crate) fn mentions(&self, text: &str) -> usize {
        self.messages().concat().matches(text).count()
    }

    pub(crate) fn say(self, text: &str) {
        self.finish(json!({ "content": text }), "stop");
    }

    pub(crate) fn call(self, tool: &str, args: Value) {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
        let function = json!({ "name": tool, "arguments": args.to_string() });
        let call = json!({ "id": id, "type": "function", "function": function });
        self.finish(json!({ "tool_calls": [call] }), "tool_calls");
    }

    pub(crate) fn finish(self, mut message: Value, reason: &str) {
        message["role"] = "assistant".into();
        let choice = json!({ "index": 0, "message": message, "finish_reason": reason });
        self.respond(200, json!({ "id": "1", "object": "chat.completion", "choices": [choice] }));
    }

    pub(crate) fn fail(self) {
        self.respond(503, json!({ "error": { "message": "no capacity" } }));
    }

    pub(crate) fn respond(self, status: u16, body: Value) {
        self.response.send((StatusCode::from_u16(status).unwrap(), Json(body))).unwrap();
    }
}
