// A scratch home, and an environment with nothing of the developer's but PATH.

import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

export type Environment = Record<string, string> & { HOME: string };

export function here(path: string): string {
  return join(import.meta.dirname, path);
}

export function withoutModel(test: TestContext): Environment {
  const home = mkdtempSync(join(tmpdir(), "clear-head-"));
  test.after(() => rmSync(home, { recursive: true, force: true }));
  return { PATH: process.env.PATH ?? "", HOME: home, CLEAR_HEAD_HOME: join(home, "clear-head"), HF_HUB_OFFLINE: "1" };
}

export function withTinyKev(test: TestContext): Environment {
  const tiny = here("../fixtures/tiny");
  return { ...withoutModel(test), VERIFIER_BACKEND: "kev", KEV_MODEL: `${tiny}/kev`, KEV_BASE: `${tiny}/base` };
}

/** The tiny checkpoint's weights are random, so a test that needs a certain verdict scripts the judge. */
export async function withScriptedJudge(test: TestContext, answer: (request: string) => object): Promise<Environment> {
  const server = createServer(async (request, response) => {
    response.end(JSON.stringify({ model: "scripted", answers: answer(JSON.stringify(await json(request))) }));
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  test.after(() => server.close());
  const { port } = server.address() as AddressInfo;
  return { ...withoutModel(test), VERIFIER_BACKEND: "kev", KEV_URL: `http://127.0.0.1:${port}` };
}
