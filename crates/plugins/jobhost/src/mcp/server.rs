//! The tools, in MCP's terms.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, Implementation, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tool_jobs::{Definition, Effect};

use super::replies::Replies;
use crate::host::Host;

/// Clients that reset their timeout on progress then let a long wait run its course.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Server {
    host: Arc<Host>,
    replies: Mutex<Replies>,
}

impl Server {
    pub(super) fn new(host: Arc<Host>) -> Self {
        Self { host, replies: Mutex::default() }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jobhost", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.host.tools.prompt())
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
        self.host.service.name_client(|| Some(context.client_info()?.name));
        let call = pin!(self.host.call(&request.name, request.arguments.into()));
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            reply = call => reply,
            never = report_progress(&context) => never,
        };
        let is_error = reply.is_error();
        let notices = self.host.inbox.next_step().into_iter().map(|input| input.text().to_owned());
        let texts = self.replies.lock().compose(context.id, &request.name, reply.text, notices);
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
