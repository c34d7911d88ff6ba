//! The tools, in MCP's terms.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, DiscoverRequestMethod, DiscoverResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tool_jobs::{Definition, Effect};

use super::clients::{self, Channel, Limits};
use super::replies::Replies;
use crate::host::Host;
use crate::wake::Waker;

/// Clients that reset their timeout on progress then let a long wait run its course.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Server {
    host: Arc<Host>,
    waker: Arc<Waker>,
    has_channel: bool,
    replies: Mutex<Replies>,
}

impl Server {
    pub(super) fn new(host: Arc<Host>, waker: Arc<Waker>, has_channel: bool) -> Self {
        Self { host, waker, has_channel, replies: Mutex::default() }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.experimental = self.has_channel.then(Channel::capability);
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("jobhost", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.host.tools.prompt())
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        // Later revisions have no notifications that the client did not ask for.
        let with_channel = ProtocolVersion::known_up_to(&ProtocolVersion::V_2025_11_25);
        if self.has_channel { with_channel } else { ProtocolVersion::KNOWN_VERSIONS }.into()
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        if clients::would_share_us(&context.meta) {
            // As a server of an earlier revision answers, so the client falls back to one.
            return Err(ErrorData::method_not_found::<DiscoverRequestMethod>());
        }
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.host.tools.definitions().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let client = context.client_info().map(|client| client.name);
        if let (Some(control), Some(name)) = (&self.host.control, &client) {
            control.name_client(name);
        }
        let _busy = self.waker.begin_call(clients::conversation(&context.meta));
        let limits = Limits::of(client.as_deref());
        let mut arguments = request.arguments.into();
        limits.shorten_wait(&mut arguments);
        let call = pin!(self.host.call(&request.name, arguments));
        let reply = tokio::select! {
            biased;
            // This is never sent. An error would be logged as a warning.
            () = context.ct.cancelled() => return Ok(CallToolResult::error(Vec::new()).into()),
            reply = call => reply,
            never = report_progress(&context) => never,
        };
        let is_error = reply.is_error();
        let mut replies = self.replies.lock();
        let texts = replies.compose(reply.text, &self.host.inbox, limits.result_bytes);
        replies.sent(context.id, &request.name, texts.clone());
        // No structured content: some clients would show the model that alone, without the notices.
        let blocks = texts.into_iter().map(ContentBlock::text).collect();
        Ok(if is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) }
            .into())
    }

    async fn on_cancelled(
        &self,
        notification: CancelledNotificationParam,
        _context: NotificationContext<RoleServer>,
    ) {
        if let Some(request) = notification.request_id {
            self.replies.lock().cancelled(&request);
        }
    }
}

fn describe(tool: &Definition) -> Tool {
    let hints = ToolAnnotations::new();
    let hints = match tool.effect {
        Effect::ReadsJobs => hints.read_only(true).open_world(false),
        Effect::StopsJobs => {
            hints.read_only(false).destructive(true).idempotent(true).open_world(false)
        }
        Effect::Anything => hints.read_only(false).destructive(true).open_world(true),
    };
    Tool::new(tool.name.clone(), tool.description.clone(), tool.parameters.clone())
        .with_annotations(hints)
}

async fn report_progress<Never>(context: &RequestContext<RoleServer>) -> Never {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut waited = Duration::ZERO;
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        waited += PROGRESS_INTERVAL;
        let progress = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64())
            .with_message(format!("waiting for {} s", waited.as_secs()));
        context.peer.notify_progress(progress).await.ok();
    }
}
