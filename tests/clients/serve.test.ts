import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { type TestContext, test } from "node:test";
import { AuthenticationError, choice, noul, score, TypeSafeClient } from "@typesafe-ai/sdk";
import { type Environment, here, withTinyKev } from "./sandbox.ts";

const KEY = "a-key-for-tests";
const QUESTIONS = {
  late: noul("Is the parcel late?"),
  team: choice("Who should answer?", { billing: null, shipping: "Parcels" }),
  urgency: score("How urgent is it?", ["low", "high"]),
};
// The SDKs compress a body from 1,024 bytes on.
const STATE = { ticket: "The parcel has not come. ".repeat(50) };

async function serve(t: TestContext): Promise<{ env: Environment; url: string; expected: unknown }> {
  const env = { ...withTinyKev(t), KEV_API_KEY: KEY };
  const input = JSON.stringify({ state: STATE, questions: QUESTIONS });
  const expected = JSON.parse(execFileSync("clear-head", ["ask"], { env, input }).toString()).answers;
  const server = spawn("clear-head", ["serve", "--port", "0"], { env });
  t.after(() => server.kill());
  for await (const line of createInterface(server.stderr)) {
    if (line.startsWith("listening on ")) return { env, url: line.replace("listening on ", ""), expected };
  }
  throw new Error("the server did not start");
}

test("the official JavaScript SDK gets what `ask` gives, plain and over zstd", async (t) => {
  const { url: baseURL, expected } = await serve(t);
  const encodings: (string | null)[] = [];
  for (const compression of ["zstd", false] as const) {
    const client = new TypeSafeClient({
      baseURL,
      apiKey: KEY,
      compression,
      timeout: 60_000,
      fetch: (url, init) => {
        encodings.push(new Headers(init?.headers).get("content-encoding"));
        return fetch(url, init);
      },
    });
    assert.deepEqual((await client.systemOne({ state: STATE, questions: QUESTIONS })).answers, expected);
  }
  assert.deepEqual(encodings, ["zstd", null]);
  assert.match(JSON.stringify(await new TypeSafeClient({ baseURL, apiKey: KEY }).models.list()), /kev-latest/);
  await assert.rejects(new TypeSafeClient({ baseURL, apiKey: "wrong" }).models.list(), AuthenticationError);
});

test("the official Python SDK gets what `ask` gives, over zstd", async (t) => {
  const { env, url, expected } = await serve(t);
  const output = execFileSync("python", [here("typesafe_client.py")], {
    env: { ...env, TYPESAFE_BASE_URL: url, TYPESAFE_API_KEY: KEY },
    input: JSON.stringify({ state: STATE, questions: QUESTIONS }),
  });
  const models = ["kev-latest", "jev-latest"];
  assert.deepEqual(JSON.parse(output.toString()), { answers: expected, models, encodings: ["zstd", null] });
});
