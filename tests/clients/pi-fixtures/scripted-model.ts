// A Pi extension that stands in for the language model, which says what SCRIPT lists. It also adds two inactive tools.

import { fauxAssistantMessage, fauxProvider, fauxToolCall, type ToolCall } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

/** A final answer, or a tool call. */
export type Step = string | [tool: string, args: ToolCall["arguments"]];

export default function scriptedModel(pi: ExtensionAPI): void {
  const script: Step[] = JSON.parse(process.env.SCRIPT ?? "[]");
  const model = fauxProvider({ provider: "scripted", models: [{ id: "model" }] });
  model.setResponses(
    script.map((step) =>
      typeof step === "string"
        ? fauxAssistantMessage(step)
        : fauxAssistantMessage(fauxToolCall(...step), { stopReason: "toolUse" }),
    ),
  );
  pi.registerProvider(model.provider);

  for (const [name, exposure] of [
    ["weather", "deferred"],
    ["withdrawn", "hidden"],
  ] as const) {
    pi.registerTool({
      name,
      exposure,
      label: name,
      description: "Reports the weather.",
      parameters: Type.Object({}),
      execute: async () => ({ content: [{ type: "text", text: "Sunny" }], details: {} }),
    });
  }
}
