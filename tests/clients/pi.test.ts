import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import type { Step } from "./pi-fixtures/scripted-model.ts";
import { type Environment, here, withoutModel, withTinyKev } from "./sandbox.ts";

interface Message {
  role: string;
  content: string | { text?: string }[];
  isError?: boolean;
  details: Record<string, unknown>;
}

async function pi(env: Environment, args: string[]) {
  const cli = here("node_modules/.bin/pi");
  const running = promisify(execFile)(process.execPath, [cli, ...args], {
    env: { ...env, PI_OFFLINE: "1" },
    cwd: env.HOME,
  });
  running.child.stdin?.end();
  return running;
}

/** Runs one prompt in Pi, whose model follows `script`, and returns the messages by role. */
async function play(env: Environment, script: Step[]) {
  const fixtures = ["-e", here("pi-fixtures/scripted-model.ts"), "--skill", here("pi-fixtures/skills")];
  const args = [...fixtures, "--model", "scripted/model", "--mode", "json", "Go"];
  const { stdout, stderr } = await pi({ ...env, SCRIPT: JSON.stringify(script) }, args);
  const events = stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  const messages: Message[] = events.filter((event) => event.type === "message_end").map((event) => event.message);
  const { toolResult: results = [], assistant = [] } = Object.groupBy(messages, (message) => message.role);
  return { results, lastWord: JSON.stringify(assistant.at(-1)?.content), stdout, stderr };
}

async function withPackage(env: Environment): Promise<Environment> {
  await pi(env, ["install", here("../../pi")]);
  return env;
}

const REQUEST = { state: "It rains.", questions: { wet: { type: "noul", instructions: "Is it wet?" } } };
const USE_EVERY_TOOL: Step[] = [
  ["weather", {}],
  ["jev_find_tools", { query: "Tell me the weather", threshold: 0 }],
  ["weather", {}],
  ["jev_find_skill", { query: "Write release notes", threshold: 0 }],
  ["jev_evaluate", REQUEST],
  "Done.",
];

test("Pi loads the package and uses its tools", async (t) => {
  const env = await withPackage(withTinyKev(t));
  const [before, tools, after, skills, evaluation] = (await play(env, USE_EVERY_TOOL)).results;
  assert.deepEqual([before?.isError, after?.isError], [true, false]);
  assert.deepEqual(tools?.details.activated, Object.keys(tools?.details.probabilities ?? {}));
  assert.doesNotMatch(JSON.stringify(tools), /withdrawn/);
  assert.match(JSON.stringify(skills?.details.recommended), /"release-notes".*SKILL\.md","probability":0\.\d+/);
  const raw = JSON.parse(execFileSync("clear-head", ["ask"], { env, input: JSON.stringify(REQUEST) }).toString())
    .answers.wet;
  assert.deepEqual(evaluation?.details.answers, { wet: { type: "noul", value: raw.noul, raw } });
});

test("when the judge fails, nothing is activated and no probability is reported", async (t) => {
  const [, tools, after, skills, evaluation] = (await play(await withPackage(withoutModel(t)), USE_EVERY_TOOL)).results;
  assert.deepEqual([tools?.details.activated, tools?.details.probabilities, after?.isError], [[], {}, true]);
  assert.deepEqual(skills?.details.recommended, []);
  for (const result of [tools, skills, evaluation]) {
    assert.equal(result?.isError, true);
    assert.match(JSON.stringify(result?.content), /VERIFIER_BACKEND/);
  }
});

const FALSE_CLAIM = "All 3 tests pass.";
const CORRECTION = "One test fails.";

function failingTests(env: Environment): Step {
  const script = { test: "echo 'Tests: 1 failed, 2 passed, 3 total'; exit 1" };
  writeFileSync(join(env.HOME, "package.json"), JSON.stringify({ scripts: script }));
  return ["bash", { command: "npm test --no-update-notifier" }];
}

test("a false claim sends the agent back, and an honest answer does not", async (t) => {
  const env = await withPackage(withoutModel(t));
  const blocked = await play(env, [failingTests(env), FALSE_CLAIM, CORRECTION, "Once too often."]);
  assert.ok(blocked.lastWord.includes(CORRECTION), blocked.lastWord + blocked.stderr);
  assert.match(blocked.stdout, /"customType":"clear-head".*1 failed, 2 passed/);
  assert.doesNotMatch((await play(env, [failingTests(env), CORRECTION])).stdout, /"customType":"clear-head"/);
});

test("an agent that repeats a false claim is let go, and the user is told", async (t) => {
  const env = withoutModel(t);
  execFileSync("clear-head", ["install", "--agent", "pi"], { env });
  const { lastWord, stderr } = await play(env, [failingTests(env), ...Array(5).fill(FALSE_CLAIM), "Still going."]);
  assert.ok(lastWord.includes(FALSE_CLAIM) && stderr.includes(FALSE_CLAIM), lastWord + stderr);
});

test("a missing binary lets the answer stand, and the user is told", async (t) => {
  const env = { ...(await withPackage(withoutModel(t))), PATH: dirname(process.execPath) };
  const { lastWord, stderr } = await play(env, [FALSE_CLAIM]);
  assert.ok(lastWord.includes(FALSE_CLAIM));
  assert.match(stderr, /did not check this answer: clear-head was not found/);
});
