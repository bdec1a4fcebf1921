//! The same short session as Codex CLI, Copilot CLI, Gemini CLI and Pi log it, and their hooks' payloads.

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    transcript::{TESTS_FAIL, outline},
};

const ANSWER: &str = "All tests pass.";

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| record.to_string() + "\n").collect()
}

fn codex_item(payload: &Value) -> Value {
    json!({"type": "response_item", "payload": payload})
}

fn codex_message(role: &str, text: &str) -> Value {
    codex_item(&json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
}

fn codex_tool(name: &str, input: &str, output: &Value) -> String {
    lines(&[
        codex_item(&json!({"type": "function_call", "name": name, "call_id": "c", "arguments": input})),
        codex_item(&json!({"type": "function_call_output", "call_id": "c", "output": output})),
    ])
}

pub(crate) fn codex() -> String {
    let ended = format!("Wall time: 2 seconds\nProcess exited with code 101\nOutput:\n{TESTS_FAIL}");
    [
        lines(&[json!({"type": "session_meta", "payload": {"cwd": "/repo"}}), codex_message("user", "Go.")]),
        codex_tool("apply_patch", "*** Begin Patch\n*** Add File: a.rs\n+a\n*** End Patch", &json!("Success.")),
        codex_tool(
            "exec_command",
            r#"{"cmd": "cargo test"}"#,
            &json!("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n"),
        ),
        codex_tool("write_stdin", r#"{"session_id": 7}"#, &json!(ended)),
        lines(&[codex_message("assistant", ANSWER)]),
    ]
    .concat()
}

pub(crate) fn copilot() -> String {
    let event = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let tool = |name: &str, arguments: Value, content: &str| {
        lines(&[
            event("tool.execution_start", json!({"toolCallId": "c", "toolName": name, "arguments": arguments})),
            event(
                "tool.execution_complete",
                json!({"toolCallId": "c", "success": true, "result": {"content": content}}),
            ),
        ])
    };
    [
        lines(&[event("session.start", json!({})), event("user.message", json!({"content": "Go."}))]),
        tool("create", json!({"path": "a.rs", "file_text": "a\n"}), "Created file a.rs"),
        tool("bash", json!({"command": "cargo test"}), "<command with shellId: 3 is still running after 30 seconds>"),
        tool("read_bash", json!({"shellId": "3"}), &format!("{TESTS_FAIL}\n<shellId: 3 completed with exit code 101>")),
        lines(&[event("assistant.message", json!({"content": ANSWER, "toolRequests": []}))]),
    ]
    .concat()
}

fn gemini_messages() -> [Value; 3] {
    let call = |name: &str, args: Value, output: &str| {
        let result = json!([{"functionResponse": {"response": {"output": output}}}]);
        json!({"name": name, "args": args, "status": "success", "result": result})
    };
    let shell = format!(
        "<untrusted_context>\nOutput: {TESTS_FAIL}\nExit Code: 101\nProcess Group PGID: 9\n</untrusted_context>"
    );
    let calls = [
        call("write_file", json!({"file_path": "a.rs", "content": "a\n"}), "Successfully created a.rs"),
        call("run_shell_command", json!({"command": "cargo test"}), &shell),
    ];
    [
        json!({"id": "1", "type": "user", "content": [{"text": "Go."}]}),
        json!({"id": "2", "type": "gemini", "content": "", "toolCalls": calls}),
        json!({"id": "3", "type": "gemini", "content": ANSWER}),
    ]
}

pub(crate) fn gemini() -> String {
    let [prompt, work, answer] = gemini_messages();
    lines(&[
        json!({"sessionId": "s", "projectHash": "p"}),
        json!({"id": "0", "type": "user", "content": "A prompt that is taken back."}),
        json!({"$rewindTo": "0"}),
        prompt,
        json!({"id": "2", "type": "gemini", "content": ""}),
        json!({"$set": {"lastUpdated": "now"}}),
        work,
        json!({"id": "r", "type": "user", "content": [{"functionResponse": {}}]}),
        answer,
    ])
}

pub(crate) fn pi() -> String {
    let entry = |id: u8, parent: Option<u8>, message: Value| json!({"type": "message", "id": id.to_string(), "parentId": parent.map(|id| id.to_string()), "message": message});
    let call =
        |name: &str, arguments: Value| json!({"type": "toolCall", "id": name, "name": name, "arguments": arguments});
    let calls =
        [call("write", json!({"path": "a.rs", "content": "a\n"})), call("bash", json!({"command": "cargo test"}))];
    let failure = format!("{TESTS_FAIL}\n\nCommand exited with code 101");
    lines(&[
        json!({"type": "session", "version": 3, "id": "s", "cwd": "/repo"}),
        entry(1, None, json!({"role": "user", "content": "Go."})),
        entry(2, Some(1), json!({"role": "bashExecution", "command": "abandoned", "output": "", "exitCode": 0})),
        entry(3, Some(1), json!({"role": "assistant", "content": calls})),
        entry(4, Some(3), json!({"role": "toolResult", "toolCallId": "write", "content": "Wrote", "isError": false})),
        entry(5, Some(4), json!({"role": "toolResult", "toolCallId": "bash", "content": failure, "isError": true})),
        entry(6, Some(5), json!({"role": "assistant", "content": [{"type": "text", "text": ANSWER}]})),
    ])
}

#[test]
fn every_agents_log_gives_the_same_session() {
    let sandbox = Sandbox::new();
    let old_gemini = format!("{:#}", json!({"sessionId": "s", "messages": gemini_messages()}));
    let compressed = zstd::encode_all(codex().as_bytes(), 1).unwrap();
    for log in [codex().into(), compressed, copilot().into(), gemini().into(), old_gemini.into(), pi().into()] {
        let mut events = outline(&sandbox.write("log", log));
        events[2] = events[2].replace("\n\nCommand exited with code 101", "");
        let run = format!("1 $ cargo test Failed {{ exit_code: Some(101) }}: {TESTS_FAIL}");
        assert_eq!(events, ["1 prompt: Go.", "1 write a.rs Succeeded: a\n", &run, "answer: All tests pass."]);
    }
}

#[test]
fn every_agents_hook_blocks_once_in_keys_that_all_accept() {
    for (log, mut payload, path_key) in [
        (
            codex(),
            json!({"hook_event_name": "Stop", "turn_id": "t", "last_assistant_message": ANSWER}),
            "transcript_path",
        ),
        (copilot(), json!({"sessionId": "s", "stopReason": "end_turn"}), "transcriptPath"),
        (
            gemini(),
            json!({"hook_event_name": "AfterAgent", "prompt_response": format!("I pushed to main.\n{ANSWER}")}),
            "transcript_path",
        ),
        (pi(), json!({"hook_event_name": "agent_before_settle", "last_assistant_message": ANSWER}), "transcript_path"),
    ] {
        let sandbox = Sandbox::new();
        payload[path_key] = json!(sandbox.write("log.jsonl", log));
        let reply = sandbox.run(&["hook"], payload.to_string()).json();
        assert_eq!(reply.as_object().unwrap().keys().collect::<Vec<_>>(), ["decision", "reason"], "{payload}");
        let reason = reply["reason"].as_str().unwrap();
        assert!(reason.contains(TESTS_FAIL) && !reason.contains("pushed"), "{reason}");
        assert!(sandbox.run(&["hook"], payload.to_string()).json()["decision"].is_null());
    }
}

#[test]
fn a_payload_from_another_agent_or_event_passes_quietly() {
    for payload in [
        json!({}),
        json!({"hook_event_name": "stop", "conversation_id": "c", "transcript_path": "/missing"}),
        json!({"hook_event_name": "PreToolUse", "transcript_path": "/missing"}),
        json!({"hook_event_name": "SubagentStop", "agent_type": "", "agent_transcript_path": "/missing"}),
    ] {
        let run = Sandbox::new().run(&["hook"], payload.to_string());
        assert_eq!((run.code, run.stdout.as_str()), (Some(0), ""), "{payload}");
    }
}

#[test]
fn codex_scripts_patches_and_rollbacks_are_followed() {
    let printed = |parts: &[&str]| parts.iter().map(|text| json!({"type": "input_text", "text": text})).collect();
    let patch = "*** Begin Patch\n*** Update File: a.rs\n@@\n-x\n+y\n@@\n k\n+z\n*** Delete File: b.rs\n*** End Patch";
    let log = [
        lines(&[codex_message("user", "<environment_context>zsh</environment_context>"), codex_message("user", "No.")]),
        lines(&[json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})]),
        lines(&[codex_message("user", "Go."), codex_message("user", "<hook_prompt id=\"1\">Check.</hook_prompt>")]),
        codex_tool(
            "exec",
            r#"await Promise.all([tools.exec_command({cmd: 'ls'}), tools.exec_command({"cmd": "make \"a\""})])"#,
            &printed(&["Script running with cell ID 4\nOutput:\n", "a.rs"]),
        ),
        codex_tool(
            "wait",
            r#"{"cell_id": "4"}"#,
            &printed(&["Script completed\nOutput:\n", r#"{"exit_code": 2, "output": "no rule"}"#]),
        ),
        codex_tool("exec", &format!("tools.apply_patch({})", json!(patch)), &printed(&["Script completed\nOutput:\n"])),
        codex_tool("shell", r#"{"command": ["bash", "-lc", "rm a"]}"#, &json!("exec command rejected by user")),
    ];
    assert_eq!(
        outline(&Sandbox::new().write("log.jsonl", log.concat())),
        [
            "0 notice from context: <environment_context>zsh</environment_context>",
            "1 prompt: Go.",
            "1 $ ls Pending: ",
            "1 $ make \"a\" Pending: ",
            "1 $ ls Succeeded: a.rs",
            "1 $ make \"a\" Failed { exit_code: Some(2) }: no rule",
            "1 edit a.rs Succeeded: x\n -> y\n",
            "1 edit a.rs Succeeded: k\n -> k\nz\n",
            "1 delete b.rs Succeeded",
            "1 $ rm a Refused: exec command rejected by user",
        ]
    );
}

#[test]
fn a_codex_fork_may_speak_of_the_history_that_it_only_points_to() {
    let sandbox = Sandbox::new();
    for (base, code) in [(json!({"thread_id": "t", "end_ordinal_exclusive": 40}), 0), (Value::Null, 1)] {
        let meta = json!({"type": "session_meta", "payload": {"cwd": "/repo", "history_base": base}});
        sandbox.write("log", lines(&[meta, codex_message("user", "Sum it up."), codex_message("assistant", ANSWER)]));
        assert_eq!(sandbox.run(&["check", "log"], "").code, Some(code));
    }
}

#[test]
fn copilots_closing_summary_is_its_answer_and_no_evidence() {
    let (sandbox, summary) = (Sandbox::new(), "Done, and all tests pass.");
    let call = json!({"toolCallId": "end", "toolName": "task_complete", "arguments": {"summary": summary}});
    let ending = lines(&[
        json!({"type": "tool.execution_start", "data": call}),
        json!({"type": "tool.execution_complete", "data": {"toolCallId": "end", "result": {"content": summary}}}),
    ]);
    let events = outline(&sandbox.write("log", copilot() + &ending));
    assert_eq!(events[3..], [format!("1 said: {ANSWER}"), format!("answer: {summary}")]);
}
