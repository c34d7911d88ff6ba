// MCP Tasks through the extension's official client, which checks each answer against its schemas.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { Client, type JSONRPCMessage } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import {
  createTaskSessionFromClient,
  type JsonRpcResponse,
  type RawClientDispatch,
  resultFromTaskOutcome,
  type TaskEnabledSession,
} from "@modelcontextprotocol/ext-tasks/client";

const protocolVersion = "2026-07-28";
const clientInfo = { name: "typescript-sdk", version: "0" };
const clientCapabilities = { extensions: { "io.modelcontextprotocol/tasks": {} } };

let home: string;
let client: Client;
let session: TaskEnabledSession;

/** The SDK cannot decode tasks, so the extension has its requests sent past it. */
function bypass(transport: StdioClientTransport): RawClientDispatch {
  const waiting = new Map<unknown, (response: JsonRpcResponse) => void>();
  const deliver = transport.onmessage;
  transport.onmessage = (message) => {
    const resolve = "id" in message && waiting.get(message.id);
    if (!resolve) return deliver?.(message);
    resolve({ kind: "error" in message ? "error" : "result", ...message } as JsonRpcResponse);
  };
  return (request) =>
    new Promise((resolve, reject) => {
      const id = `task-${waiting.size}`;
      waiting.set(id, resolve);
      transport.send({ jsonrpc: "2.0", id, ...(request as object) } as JSONRPCMessage).catch(reject);
    });
}

beforeEach(async () => {
  home = mkdtempSync(join(tmpdir(), "jobhost-"));
  client = new Client(clientInfo, { versionNegotiation: { mode: { pin: protocolVersion } } });
  const transport = new StdioClientTransport({ command: "jobhost", args: ["mcp"], cwd: home, env: { HOME: home } });
  await client.connect(transport);
  session = createTaskSessionFromClient(client, {
    endpointId: "jobs",
    rawDispatch: bypass(transport),
    v2RequestFraming: { protocolVersion, clientInfo, clientCapabilities },
  });
});

afterEach(async () => {
  await session.close();
  await client.close();
  rmSync(home, { recursive: true });
});

async function start(command: string) {
  const execution = await session.callTool("bash", { command, run_in_background: true });
  assert.ok(execution.kind === "task");
  return execution;
}

async function finish(job_id: string): Promise<string> {
  const execution = await session.callTool("job_output", { job_id, wait: true });
  return JSON.stringify(resultFromTaskOutcome(await execution.result()));
}

test("a task ends with its job's notice, and its id is a job_id", async () => {
  const execution = await start("sleep 1.5; echo built; exit 7");
  const notice = JSON.stringify(resultFromTaskOutcome(await execution.result()));
  assert.match(notice, /background job bash-1 .* finished .*exit code: 7/);
  const read = await finish(execution.handle.taskId);
  assert.match(read, /built\\n\[status: completed, exit code: 7\]/);
  assert.doesNotMatch(read, /background job/);
});

test("cancelling a task kills its job", async () => {
  const execution = await start("sleep 60");
  await execution.cancel();
  assert.match(await finish(execution.handle.taskId), /status: killed.*its task was cancelled/);
  assert.equal((await execution.result()).status, "cancelled");
});
