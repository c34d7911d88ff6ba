import { execFile } from "node:child_process";

const hook = (args, payload) =>
  new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error?.code, stdout, stderr });
    const child = execFile("jobhost", ["hook", ...args], done);
    child.stdin.end(JSON.stringify(payload));
  });

export const Jobhost = async ({ client }) => {
  const isSubagent = async (id) => (await client.session.get({ path: { id } })).data?.parentID;
  const waitForWake = async (id) => {
    const { code, stderr: text } = await hook(["turn-end", "--wait"], { session_id: id });
    if (code === 2) await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });
  };
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const part = parts.find((part) => part.type === "text");
      if (!part || (await isSubagent(sessionID))) return;
      const { stdout } = await hook(["turn-start"], { session_id: sessionID, prompt: part.text });
      if (stdout) part.text += `\n${stdout}`;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle" && !(await isSubagent(properties.sessionID))) waitForWake(properties.sessionID);
    },
  };
};
