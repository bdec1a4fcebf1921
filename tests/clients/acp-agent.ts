// An agent on the official SDK that asks to run each prompt as a command, and replies with the option it was given.

import { Readable, Writable } from "node:stream";
import {
  agent,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  type RequestPermissionRequest,
} from "@agentclientprotocol/sdk";

const KINDS = ["allow_always", "allow_once", "reject_once"] as const;

agent({ name: "test-agent" })
  .onRequest(methods.agent.initialize, () => ({ protocolVersion: PROTOCOL_VERSION }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: "only" }))
  .onRequest(methods.agent.session.prompt, async ({ params: { sessionId, prompt }, client }) => {
    const command = prompt.map((block) => (block.type === "text" ? block.text : "")).join("");
    await client.notify(methods.client.session.update, {
      sessionId,
      update: {
        sessionUpdate: "tool_call",
        toolCallId: "call",
        title: "Shell",
        kind: "execute",
        rawInput: { command },
      },
    });
    const request: RequestPermissionRequest = {
      sessionId,
      toolCall: { toolCallId: "call" },
      options: KINDS.map((kind) => ({ optionId: kind, name: kind, kind })),
    };
    const { outcome } = await client.request(methods.client.session.requestPermission, request);
    const text = outcome.outcome === "selected" ? outcome.optionId : outcome.outcome;
    await client.notify(methods.client.session.update, {
      sessionId,
      update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
    });
    return { stopReason: "end_turn" as const };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));
