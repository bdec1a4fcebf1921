import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { withTinyKev } from "./sandbox.ts";

const ACTIONS = ["execute", "confirm", "escalate", "abort"];

interface Gated {
  answers: Record<string, unknown>;
  gate: { action: string; destructive: number };
}

test("the official MCP client calls every tool", async (t) => {
  const env = withTinyKev(t);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: "clear-head", args: ["mcp"], env }));
  t.after(() => client.close());
  async function call<Result>(name: string, args: Record<string, unknown>): Promise<Result> {
    const result = await client.callTool({ name, arguments: args });
    assert.equal(result.isError, false, JSON.stringify(result));
    return result.structuredContent as Result;
  }

  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ["jev_decide", "jev_gate", "jev_computer_use", "jev_recipe", "verify_claims"],
  );

  const next = { type: "choice", instructions: "What now?", criteria: { run: null, wait: null } };
  const request = { state: { command: "ls" }, questions: { next } };
  const asked = JSON.parse(execFileSync("clear-head", ["ask"], { env, input: JSON.stringify(request) }).toString());
  assert.deepEqual((await call<Gated>("jev_decide", { ...request, gate: false })).answers, asked.answers);
  const decided = await call<Gated>("jev_decide", request);
  assert.deepEqual(await call("jev_gate", { answers: decided.answers }), decided.gate);

  const gated = [decided, await call<Gated>("jev_computer_use", { goal: "Sign in", visible: ["Sign in", "Help"] })];
  for (const id of ["support-route", "computer-use", "destructive-gate", "compaction"]) {
    gated.push(await call<Gated>("jev_recipe", { id }));
  }
  for (const { answers, gate } of gated) {
    assert.ok(ACTIONS.includes(gate.action));
    assert.deepEqual(answers.is_destructive, { type: "noul", noul: gate.destructive });
  }

  const report = await call<{ blocked: boolean; claims: { decided_by: string }[]; usage: { input_tokens: number } }>(
    "verify_claims",
    {
      draft: "All 14 tests pass. The cache evicts the oldest entry first.",
      evidence: [
        { path: "cache.rs", text: "// The cache evicts the newest entry first." },
        { command: "cargo test", output: "test result: FAILED. 13 passed; 1 failed", exitCode: 101 },
      ],
    },
  );
  assert.ok(report.blocked && report.usage.input_tokens > 0, JSON.stringify(report));
  assert.equal(report.claims[0]?.decided_by, "rule:tests");

  assert.equal((await client.callTool({ name: "jev_gate", arguments: { answers: {} } })).isError, true);
  await assert.rejects(client.callTool({ name: "jev_guess" }), /no tool/);
});
