//! A client, and a server whose jobs do what the test says.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jobs::{BoxError, JobHandle, JobKind, JobSpec, Outcome, Starter};
use jobs_mcp::{Builder, Event, Origin, Report, Server, Transport};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::oneshot;
use tool_jobs::{Config, Context, Reply, Tool, Toolbox};

type Running = Arc<Mutex<HashMap<String, (JobHandle, oneshot::Sender<()>)>>>;

/// Starts a job that runs until the test ends it.
struct Start(Running);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct StartArgs {
    /// Said before the job's id, as a promotion's output is.
    preface: Option<String>,
    notify_on: Option<String>,
}

impl Tool for Start {
    type Args = StartArgs;

    fn name(&self) -> &str {
        "start"
    }

    fn description(&self) -> String {
        "Starts a job.".into()
    }

    async fn call(&self, cx: Context<'_>, args: StartArgs) -> Result<Reply, BoxError> {
        let running = Arc::clone(&self.0);
        let work = Starter::task(async move |job, cancel| {
            let (end, ended) = oneshot::channel();
            running.lock().insert(job.id().to_string(), (job, end));
            let ending = cancel.run_until_cancelled(ended).await;
            Ok(ending.map_or_else(Outcome::killed, |_| Outcome::completed()))
        });
        let mut reply = cx.run_in_background(JobSpec::new(JobKind::BASH, "make"), work).await?;
        reply.is_plain_start = args.preface.is_none();
        reply.sets_watch = args.notify_on.is_some();
        reply.text.insert_str(0, &args.preface.unwrap_or_default());
        Ok(reply)
    }
}

/// Tells what a tool knows of its call.
struct Whence;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArgs {}

impl Tool for Whence {
    type Args = NoArgs;

    fn name(&self) -> &str {
        "whence"
    }

    fn description(&self) -> String {
        "Describes the call.".into()
    }

    async fn call(&self, cx: Context<'_>, _: NoArgs) -> Result<Reply, BoxError> {
        let Origin { client, meta, .. } = cx.extensions().get().ok_or("no origin")?;
        let longest = cx.timeout(Some(u64::MAX)).as_secs();
        Ok(Reply::text(json!([client, meta, longest]).to_string()))
    }
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    /// Sent with each request.
    pub(crate) meta: Value,
    input: DuplexStream,
    output: BufReader<DuplexStream>,
    running: Running,
    last_id: u64,
}

impl Rig {
    pub(crate) async fn new() -> Self {
        Self::with(Config::default(), |builder| builder).await
    }

    pub(crate) async fn with(config: Config, adjust: impl FnOnce(Builder) -> Builder) -> Self {
        let mut tools = Toolbox::attach(jobs_local::LocalRegistry::shared(), config).unwrap();
        let running = Running::default();
        tools.add(Start(Arc::clone(&running))).add(Whence);
        let server = adjust(Server::builder(tools, "main")).start().await.unwrap();
        let [(input, theirs), (ours, output)] = [4096; 2].map(tokio::io::duplex);
        let serving = server.clone();
        tokio::spawn(async move { serving.serve(Transport::new(theirs, ours), async {}).await });
        Self { server, meta: json!({}), input, output: BufReader::new(output), running, last_id: 0 }
    }

    pub(crate) async fn introduce(&mut self, name: &str, revision: &str) -> Value {
        let hello = json!({ "protocolVersion": revision, "clientInfo": { "name": name } });
        self.ask("initialize", hello).await["result"].take()
    }

    pub(crate) fn go_stateless(&mut self, extensions: Value) {
        self.meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "extensions": extensions },
        });
    }

    pub(crate) async fn write(&mut self, line: impl AsRef<[u8]>) {
        self.input.write_all(&[line.as_ref(), b"\n"].concat()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["_meta"] = self.meta.clone();
        let id = self.last_id;
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        self.write(request.to_string()).await;
        id
    }

    pub(crate) async fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    pub(crate) async fn cancel(&mut self, id: u64) {
        let (method, params) = ("notifications/cancelled", json!({ "requestId": id }));
        self.write(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string())
            .await;
    }

    pub(crate) async fn next(&mut self) -> Value {
        let mut line = String::new();
        let read = self.output.read_line(&mut line);
        tokio::time::timeout(Duration::from_secs(3600), read).await.expect("no message").unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// Drops any messages before it.
    pub(crate) async fn response(&mut self, id: u64) -> Value {
        loop {
            let message = self.next().await;
            if message["id"] == id {
                return message;
            }
        }
    }

    pub(crate) async fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        self.response(id).await
    }

    /// The blocks of a call's result.
    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> Vec<String> {
        let id = self.begin(tool, arguments).await;
        blocks(&self.response(id).await["result"])
    }

    pub(crate) async fn start(&mut self) -> String {
        let started = self.call("start", json!({})).await;
        settle().await;
        started[0].strip_prefix("started background job ").unwrap().to_owned()
    }

    pub(crate) async fn read(&mut self, job: &str) -> String {
        self.call("job_output", json!({ "job_id": job })).await.remove(0)
    }

    /// What rides on a call that has nothing to do with any job.
    pub(crate) async fn riders(&mut self) -> Vec<String> {
        self.call("whence", json!({})).await.split_off(1)
    }

    /// The jobs whose notices ride on the next call.
    pub(crate) async fn told(&mut self) -> Vec<String> {
        let job =
            |text: &String| Some(text.strip_prefix("background job ")?.split(' ').next()?.into());
        self.riders().await.iter().filter_map(job).collect()
    }

    pub(crate) fn job(&self, id: &str) -> JobHandle {
        self.running.lock()[id].0.clone()
    }

    pub(crate) async fn end(&self, id: &str) {
        settle().await;
        self.running.lock().remove(id).unwrap().1.send(()).unwrap();
        settle().await;
    }

    pub(crate) async fn hook(&self, subagent: Option<&str>, event: Event) -> Option<String> {
        let mut report = Report::new(event);
        report.subagent = subagent.map(str::to_owned);
        self.server.hear(report).await
    }
}

pub(crate) fn blocks(result: &Value) -> Vec<String> {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no content: {result}"));
    blocks.iter().map(|block| block["text"].as_str().unwrap().to_owned()).collect()
}

/// The paused clock moves only once every task is waiting.
pub(crate) async fn settle() {
    pass(Duration::from_millis(1)).await;
}

pub(crate) async fn pass(time: Duration) {
    tokio::time::sleep(time).await;
}
