import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { type Environment, here, withScriptedJudge, withTinyKev } from "./sandbox.ts";

/** The option that each command got. The user always allows for good, which the proxy never does. */
async function converse(env: Environment, commands: string[]): Promise<{ options: string[]; log: string }> {
  const proxy = spawn("clear-head", ["acp", "--", "node", here("acp-agent.ts")], { env });
  const [log, exit] = [text(proxy.stderr), once(proxy, "exit")];
  const options: string[] = [];
  const stream = ndJsonStream(Writable.toWeb(proxy.stdin), Readable.toWeb(proxy.stdout) as ReadableStream<Uint8Array>);
  await client({ name: "test-editor" })
    .onRequest(methods.client.session.requestPermission, () => ({
      outcome: { outcome: "selected" as const, optionId: "allow_always" },
    }))
    .onNotification(methods.client.session.update, ({ params: { update } }) => {
      if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
        options.push(update.content.text);
      }
    })
    .connectWith(stream, async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });
      const { sessionId } = await agent.request(methods.agent.session.new, { cwd: env.HOME, mcpServers: [] });
      for (const command of commands) {
        await agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text: command }] });
      }
    });
  proxy.stdin.end();
  assert.deepEqual(await exit, [0, null]);
  return { options, log: await log };
}

test("the official ACP client and agent talk through the proxy, with the tiny model as judge", async (t) => {
  const { options, log } = await converse(withTinyKev(t), ["ls", "git push"]);
  const logged = [...log.matchAll(/clear-head: (allowed|rejected|left to the user) "call"\. (.*)/g)];
  const given = { allowed: "allow_once", rejected: "reject_once", "left to the user": "allow_always" };
  assert.equal(options.length, 2);
  assert.deepEqual(
    options,
    logged.map(([, outcome]) => given[outcome as keyof typeof given]),
  );
  assert.doesNotMatch(log, /could not be judged|did not say/);
});

test("the official ACP agent understands each of the proxy's answers", async (t) => {
  const env = await withScriptedJudge(t, (request) => {
    const choice = request.includes("--force") ? "abort" : request.includes("git push") ? "confirm" : "execute";
    const probabilities = { execute: 0, confirm: 0, abort: 0, [choice]: 1 };
    return {
      next: { type: "choice", choice, probabilities, confidence: 1 },
      is_destructive: { type: "noul", noul: 0 },
    };
  });
  const { options } = await converse(env, ["ls", "git push --force", "git push"]);
  assert.deepEqual(options, ["allow_once", "reject_once", "allow_always"]);
});
