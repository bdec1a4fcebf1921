// Clear Head for Pi. Every decision is made by the clear-head binary; this file only carries it to and from Pi.

import { execFile } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";

// `clear-head install --agent pi` puts the binary's full path here.
const BINARY = "clear-head";

interface Candidate {
  name: string;
  description: string | undefined;
}

interface Found {
  matches: string[];
  probabilities: Record<string, number>;
  unjudged: number;
}

type Answer =
  | { type: "noul"; noul: number }
  | { type: "choice"; choice: string; confidence: number }
  | { type: "score"; score: number; confidence: number };

interface Evaluation {
  model: string;
  answers: Record<string, Answer>;
  usage: { input_tokens: number; output_tokens: number };
}

interface HookOutput {
  decision?: "block";
  reason?: string;
  systemMessage?: string;
}

const Search = Type.Object({
  query: Type.String({ description: "The task, in a sentence." }),
  threshold: Type.Optional(Type.Number({ description: "The least probability that counts. 0.65 by default." })),
});

const Questions = Type.Object({
  state: Type.Unknown({ description: "The facts to judge, as text or JSON." }),
  questions: Type.Record(
    Type.String(),
    Type.Object({
      type: Type.Unsafe<Answer["type"]>({ type: "string", enum: ["noul", "choice", "score"] }),
      instructions: Type.String({ description: "The question itself." }),
      criteria: Type.Optional(
        Type.Unknown({ description: "For a choice, each option's name and meaning. For a score, a list of levels." }),
      ),
    }),
  ),
  model: Type.Optional(Type.String({ description: "The model to ask a remote judge for." })),
});

/** Sends `input` to a subcommand as JSON, and parses what it prints. Silence is an empty object. */
function run<Output>(command: string, input: unknown, signal: AbortSignal | undefined): Promise<Output> {
  return new Promise<string>((resolve, reject) => {
    const child = execFile(BINARY, [command], { signal, maxBuffer: Infinity }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT") {
        reject(new Error(`${BINARY} was not found; install it and run \`clear-head install --agent pi\``));
      } else if (error) {
        reject(new Error(stderr.trim() || error.message));
      } else {
        resolve(stdout);
      }
    });
    // A command that exits without reading its input is reported above.
    child.stdin?.on("error", () => {});
    child.stdin?.end(JSON.stringify(input));
  }).then((stdout) => JSON.parse(stdout.trim() || "{}"));
}

/** The result of a search, with the details that both finders report. A failure finds nothing. */
async function find(kind: "tool" | "skill", search: Static<typeof Search>, among: Candidate[], signal?: AbortSignal) {
  const started = Date.now();
  const { query, threshold } = search;
  const { matches, probabilities, unjudged, error } = await run<Found & { error?: string }>(
    "route",
    { kind, query, threshold, candidates: among },
    signal,
  ).catch((failure: Error) => ({ matches: [], probabilities: {}, unjudged: among.length, error: failure.message }));
  const candidates = Object.keys(probabilities);
  const failed = error !== undefined;
  const details = { query, candidates, unjudged, fallbackUsed: failed, error, elapsedMs: Date.now() - started };
  const unseen = unjudged > 0 ? ` Time ran out before ${unjudged} more were judged.` : "";
  const otherwise = failed ? `No ${kind} was judged: ${error}` : `None of ${candidates.length} ${kind}s fits.${unseen}`;
  return { matches, probabilities: probabilities as Found["probabilities"], details, otherwise, failed };
}

function result<Details>(text: string, details: Details, isError = false) {
  return { content: [{ type: "text" as const, text }], details, isError };
}

function simplified(raw: Answer) {
  if (raw.type === "noul") return { type: raw.type, value: raw.noul, raw };
  return { type: raw.type, value: raw.type === "choice" ? raw.choice : raw.score, confidence: raw.confidence, raw };
}

function registerTools(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "jev_find_tools",
    label: "Find tools",
    description:
      "Activates the installed tools that a task needs. Use it when none of the active tools can do the job.",
    parameters: Search,
    async execute(_id, search, signal) {
      const active = new Set(pi.getActiveTools());
      const inactive = pi.getAllTools().filter((tool) => !active.has(tool.name) && tool.exposure !== "hidden");
      const candidates = inactive.map(({ name, description }) => ({ name, description }));
      const { matches, probabilities, details, otherwise, failed } = await find("tool", search, candidates, signal);
      if (matches.length > 0) pi.setActiveTools([...new Set([...pi.getActiveTools(), ...matches])]);
      const text = matches.length > 0 ? `Activated: ${matches.join(", ")}` : otherwise;
      return result(text, { ...details, activated: matches, probabilities }, failed);
    },
  });

  pi.registerTool({
    name: "jev_find_skill",
    label: "Find a skill",
    description: "Finds the installed skills whose work a task asks for, and says which file to read for each.",
    parameters: Search,
    async execute(_id, search, signal) {
      const skills = pi
        .getCommands()
        .filter((command) => command.source === "skill")
        .map(({ name, description, sourceInfo }) => ({
          name: name.replace(/^skill:/, ""),
          description,
          location: sourceInfo.path,
        }));
      const { matches, probabilities, details, otherwise, failed } = await find("skill", search, skills, signal);
      const recommended = matches.flatMap((name) =>
        skills.filter((skill) => skill.name === name).map((skill) => ({ ...skill, probability: probabilities[name] })),
      );
      const lines = recommended.map((skill) => `${skill.name} (${skill.probability}): read ${skill.location}`);
      return result(lines.join("\n") || otherwise, { ...details, recommended }, failed);
    },
  });

  pi.registerTool({
    name: "jev_evaluate",
    label: "Evaluate",
    description:
      "Answers typed questions about a state with probabilities from a decision model: " +
      "noul (yes or no), choice (one of several options) and score (a level on a scale).",
    parameters: Questions,
    async execute(_id, request, signal) {
      const started = Date.now();
      const { model, usage, answers: raw } = await run<Evaluation>("ask", request, signal);
      const answers = Object.fromEntries(Object.entries(raw).map(([id, answer]) => [id, simplified(answer)]));
      return result(JSON.stringify(raw), { answers, model, usage, elapsedMs: Date.now() - started });
    },
  });
}

function tellUser(context: ExtensionContext, message: string): void {
  if (context.hasUI) context.ui.notify(message, "warning");
  else console.error(message);
}

function registerClaimCheck(pi: ExtensionAPI): void {
  let afterBlock = false;

  pi.on("agent_settled", () => {
    afterBlock = false;
  });

  pi.on("agent_before_settle", async (event, context) => {
    // If another extension keeps the agent going, this is not yet its last word.
    if (event.outcome !== "completed" || event.continue) return;
    const answer = event.context.contextMessages.findLast((message) => message.role === "assistant");
    const payload = {
      hook_event_name: event.type,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile() ?? null,
      cwd: context.cwd,
      last_assistant_message: answer?.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n"),
      stop_hook_active: afterBlock,
    };
    const output = await run<HookOutput>("hook", payload, context.signal).catch(
      (failure: Error): HookOutput => ({ systemMessage: `Clear Head did not check this answer: ${failure.message}` }),
    );
    if (output.systemMessage) tellUser(context, output.systemMessage);
    if (output.decision !== "block" || !output.reason) return;
    afterBlock = true;
    const feedback = {
      type: "custom_message",
      customType: "clear-head",
      content: output.reason,
      display: true,
    } as const;
    return { entries: [...event.entries, feedback], continue: true };
  });
}

export default function clearHead(pi: ExtensionAPI): void {
  registerTools(pi);
  registerClaimCheck(pi);
}
