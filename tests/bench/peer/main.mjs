// Drives DeepSeek Harness's job packages. usage: node --expose-gc main.mjs serve|core|heap|sleepers
import readline from "node:readline";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";

/** @typedef {any} Loose The packages add their services to the context at run time. */
/** @typedef {{ id: string, notices: unknown[], dispose: () => Promise<void> }} Agent */
/** @typedef {{ content: { text: string }[], isError: boolean }} Result */

const CORE = ["system-prompt", "tools", "agent", "jobs-local", "tool-jobs"];
const SHELL = ["subprocess-local", "shell-env", "bash-local", "tool-bash"];
const LINE = `${"x".repeat(79)}\n`;
const mode = process.argv[2] ?? "";

/** @type {(name: string) => Promise<Loose>} */
const load = (name) => import(`@deepseek-ai/${name}`);
const ctx = new (await load("cordis")).Context();
for (const name of ["serve", "sleepers"].includes(mode) ? [...CORE, ...SHELL] : CORE) {
  const plugin = await load(`dsh-${name}`);
  await ctx.plugin(plugin.apply ? plugin : plugin.default);
}
const jobs = ctx.jobs;
const signal = new AbortController().signal;
let serial = 0;

/** An agent that is always busy, so that its notices are injected. @returns {Agent} */
function register() {
  const id = `s${++serial}`;
  const fiber = ctx.plugin(() => {});
  /** @type {unknown[]} */
  const notices = [];
  const agent = {
    id,
    notices,
    ctx: fiber.ctx,
    status: "running",
    session: { id, header: { id } },
    inject: (/** @type {{ content: unknown[] }} */ message) => notices.push(...message.content),
    followup() {},
    async dispose() {
      await fiber.dispose();
      unregister();
    },
  };
  const unregister = ctx.agents.register(agent);
  return agent;
}

/** @type {(agent: Agent, name: string, args: object) => Promise<Result>} */
const call = (agent, name, args) =>
  ctx.tools.execute({
    signal,
    agent,
    name,
    callId: `c${++serial}`,
    arguments: name === "bash" ? { description: "command", ...args } : args,
  });

/** @param {Agent} owner */
async function lifecycle(owner) {
  const done = Promise.resolve({ status: "completed", output: "ok" });
  const id = jobs.start({ kind: "bench", label: "trivial", owner, run: () => ({ cancel() {}, done }) });
  await done;
  if (!owner.notices.pop() || jobs.read(id, owner).text !== "ok") throw new Error("not settled");
}

/** @type {(owner: Agent) => string} */
function pending(owner) {
  const run = () => ({ cancel() {}, done: new Promise(() => {}), readOutput: () => LINE });
  return jobs.start({ kind: "bench", label: "pending", owner, run });
}

/**
 * The median microseconds for a step, over two seconds of batches after a warm-up.
 * Each batch gets an owner of its own, whose registration and disposal are not timed.
 * @type {(batch: number, step: (owner: Agent) => unknown) => Promise<number>}
 */
async function eachUs(batch, step) {
  const samples = [];
  for (const start = performance.now(); performance.now() - start < 2500; await turn()) {
    const owner = register();
    const began = performance.now();
    for (let i = 0; i < batch; i++) await step(owner);
    if (began - start > 500) samples.push(((performance.now() - began) * 1e3) / batch);
    await owner.dispose();
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;
}

/** @param {number} count */
async function holdRecords(count) {
  const veteran = register();
  for (let i = 0; i < count; i++) await lifecycle(veteran);
  return veteran;
}

function heapBytes() {
  globalThis.gc?.();
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}

/** @type {Record<string, () => Promise<object | undefined>>} */
const MODES = {
  async core() {
    const whenEmpty = await eachUs(100, lifecycle);
    const veteran = await holdRecords(100_000);
    const lifecycleWhenFull = await eachUs(20, lifecycle);
    await veteran.dispose();

    const reader = register();
    const json = JSON.stringify({ job_id: pending(reader) });
    const jobOutput = await eachUs(200, () => call(reader, "job_output", JSON.parse(json)));
    for (let i = 1; i < 10; i++) pending(reader);
    for (let owners = 1; owners < 1000; owners++) {
      const owner = register();
      for (let i = 0; i < 10; i++) pending(owner);
    }
    const list = await eachUs(100, () => jobs.list(reader));
    return { lifecycle: whenEmpty, lifecycleWhenFull, jobOutput, list };
  },

  async heap() {
    await holdRecords(1000);
    const before = heapBytes();
    await holdRecords(20_000);
    return { record: (heapBytes() - before) / 20_000 };
  },

  async sleepers() {
    const owners = Array.from({ length: 100 }, register);
    for (const owner of owners) {
      for (let i = 0; i < 10; i++) await call(owner, "bash", { command: "sleep 60", run_in_background: true });
    }
    heapBytes();
    console.log("started");
    await sleep(8000);
    await Promise.all(owners.map((owner) => owner.dispose()));
    return undefined;
  },

  // A bare loop with no MCP SDK, which favours the peer.
  async serve() {
    const agent = register();
    for await (const line of readline.createInterface({ input: process.stdin })) {
      const { id, method, params } = JSON.parse(line);
      if (id === undefined) continue;
      const reply = method === "tools/call" ? await call(agent, params.name, params.arguments) : undefined;
      const result = reply
        ? { content: [...reply.content, ...agent.notices.splice(0)], isError: reply.isError }
        : { protocolVersion: "2025-11-25", capabilities: { tools: {} } };
      console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    }
    await agent.dispose();
    return undefined;
  },
};

const run = MODES[mode];
if (!run) throw new Error(`the modes are ${Object.keys(MODES).join(", ")}`);
const figures = await run();
if (figures) console.log(JSON.stringify(figures));
process.exit(0);
