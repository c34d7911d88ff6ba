// `jobhost mcp` through the official TypeScript SDK, which starts it on socket pairs.

import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type CallToolRequestOptions, Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const UNTIL_GO = "until [ -e go ]; do sleep 0.01; done";
const DONE = "[status: completed, exit code: 0]";

async function eventually(holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${holds}`);
    await sleep(10);
  }
}

for (const revision of ["2025-06-18", "2025-11-25", "2026-07-28"]) {
  describe(revision, () => {
    let home: string;
    let client: Client;
    let transport: StdioClientTransport;
    /** The blocks that followed the first of each result, but for the advice on wakes. */
    let later: string[];

    beforeEach(async () => {
      home = mkdtempSync(join(tmpdir(), "jobhost-"));
      later = [];
      const options =
        revision < "2026"
          ? { supportedProtocolVersions: [revision] }
          : { versionNegotiation: { mode: { pin: revision } } };
      client = new Client({ name: "typescript-sdk", version: "0" }, options);
      transport = new StdioClientTransport({ command: "jobhost", args: ["mcp"], cwd: home, env: { HOME: home } });
      await client.connect(transport);
    });

    afterEach(async () => {
      await client.close();
      rmSync(home, { recursive: true });
    });

    async function call(name: string, args: Record<string, unknown> = {}, options?: CallToolRequestOptions) {
      const result = await client.callTool({ name, arguments: args }, options);
      const [first, ...rest] = result.content.map((block) => (block.type === "text" ? block.text : block.type));
      later.push(...rest.filter((block) => !block.includes("Nothing can wake you")));
      return result.isError ? `error: ${first}` : first;
    }

    const start = (command: string) => call("bash", { command, run_in_background: true });
    const finish = (job_id: string, options?: CallToolRequestOptions) =>
      call("job_output", { job_id, wait: true }, options);
    const go = () => writeFileSync(join(home, "go"), "");
    const ended = () => eventually(async () => !(await call("job_list")).includes("running"));

    test("describes itself", async () => {
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      assert.match(client.getInstructions() ?? "", /job_output/);
      const hints = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool.annotations]));
      assert.deepEqual(hints.job_output, { readOnlyHint: true, openWorldHint: false });
      assert.deepEqual(hints.job_list, hints.job_output);
      const destructive = { readOnlyHint: false, destructiveHint: true };
      assert.deepEqual(hints.job_kill, { ...destructive, idempotentHint: true, openWorldHint: false });
      assert.deepEqual(hints.bash, { ...destructive, openWorldHint: true });
    });

    test("a notice rides once, and errors are results", async () => {
      assert.equal(await start("echo built"), "started background job bash-1");
      await ended();
      assert.match(await call("job_output", { job_id: "bash-9" }), /^error: .*bash-9/);
      assert.equal(await finish("bash-1"), `built\n${DONE}`);
      assert.equal(later.length, 1);
      assert.match(later[0], /^background job bash-1 /);
    });

    test("calls run side by side, with results larger than a socket holds", async () => {
      const numbers = Array.from({ length: 20 }, (_, index) => index);
      const blocked = numbers.map((n) => call("bash", { command: `${UNTIL_GO}; printf '%25000s' ${n}` }));
      await call("bash", { command: "touch go" });
      const expected = numbers.map((n) => `${String(n).padStart(25_000)}\n${DONE}`);
      assert.deepEqual(await Promise.all(blocked), expected);
    });

    test("a long wait sends progress", async () => {
      await start(UNTIL_GO);
      assert.equal(await finish("bash-1", { onprogress: go }), `(no new output)\n${DONE}`);
    });

    test("a cancelled wait loses neither output nor notice", async () => {
      await start(`echo early; ${UNTIL_GO}`);
      await assert.rejects(finish("bash-1", { timeout: 100 }));
      await call("job_list");
      go();
      await ended();
      assert.equal(await finish("bash-1"), `early\n${DONE}`);
      assert.equal(later.length, 1);
    });

    test("a reply that a cancellation crosses rides again, once", async () => {
      const abort = new AbortController();
      const deliver = transport.onmessage;
      transport.onmessage = (message) => {
        abort.abort();
        deliver?.(message);
      };
      await assert.rejects(call("bash", { command: "echo precious" }, { signal: abort.signal }));
      await call("job_list");
      await call("job_list");
      assert.equal(later.length, 1);
      assert.match(later[0], /precious/);
    });

    test("aborting a call that is over repeats nothing", async () => {
      const abort = new AbortController();
      await call("bash", { command: "echo once" }, { signal: abort.signal });
      abort.abort();
      await call("job_list");
      await call("job_list");
      assert.deepEqual(later, []);
    });

    for (const ending of ["close", "SIGTERM"] as const) {
      test(`${ending} stops the jobs`, async () => {
        await start("setsid sleep 60 & echo $! >new; mv new pid; wait");
        await eventually(() => existsSync(join(home, "pid")));
        const closed = new Promise<void>((resolve) => {
          client.onclose = resolve;
        });
        assert.ok(transport.pid);
        await (ending === "close" ? client.close() : process.kill(transport.pid, ending));
        await closed;
        assert.ok(!existsSync(`/proc/${readFileSync(join(home, "pid"), "utf8").trim()}`));
      });
    }
  });
}
