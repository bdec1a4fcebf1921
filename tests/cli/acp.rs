//! The test plays both the editor and the agent. The agent's process only joins its pipes to two FIFOs.
#![cfg(unix)]

use std::{
    fs::File,
    process::{Child, Command},
    sync::{Arc, Barrier},
};

use serde_json::{Value, json};

use crate::{
    peer::Peer,
    sandbox::Sandbox,
    server::{Call, Reply, Server},
};

struct Wire {
    editor: Peer,
    agent: Peer,
    _proxy: Child,
    _sandbox: Sandbox,
}

/// Connects the two, and brings session `s` to the middle of a turn.
fn connect(sandbox: Sandbox) -> Wire {
    assert!(Command::new("mkfifo").args([sandbox.path("in"), sandbox.path("out")]).status().unwrap().success());
    let (mut editor, proxy) = Peer::of(sandbox.command(&["acp", "--", "sh", "-c", "cat out & exec cat > in"]));
    let mut agent = Peer::new(File::open(sandbox.path("in")).unwrap(), File::create(sandbox.path("out")).unwrap());
    editor.send(json!({"id": 1, "method": "session/new", "params": {"cwd": "/srv/shop", "mcpServers": []}}));
    agent.receive();
    agent.send(json!({"id": 1, "result": {"sessionId": "s"}}));
    editor.receive();
    let prompt = json!({"sessionId": "s", "prompt": [{"type": "text", "text": "Tidy the logs"}]});
    editor.send(json!({"id": 2, "method": "session/prompt", "params": prompt}));
    agent.receive();
    Wire { editor, agent, _proxy: proxy, _sandbox: sandbox }
}

const EVERY_OPTION: &[&str] = &["allow_always", "reject_always", "allow_once", "reject_once"];

fn listing() -> Value {
    json!({"toolCallId": "t", "title": "List", "kind": "execute", "rawInput": {"command": "ls logs"}})
}

impl Wire {
    fn request(&mut self, call: &Value, kinds: &[&str]) {
        let options: Vec<_> = kinds.iter().map(|kind| json!({"optionId": kind, "name": kind, "kind": kind})).collect();
        let params = json!({"sessionId": "s", "toolCall": call, "options": options});
        self.agent.send(json!({"id": 7, "method": "session/request_permission", "params": params}));
    }

    fn update(&mut self, update: &Value) {
        self.agent.send(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
        assert_eq!(self.editor.receive()["params"]["update"], *update);
    }

    fn outcome(&self) -> Value {
        let response = self.agent.receive();
        assert_eq!(response["id"], 7);
        response["result"]["outcome"].clone()
    }

    fn assert_left_to_user(&mut self) {
        assert_eq!(self.editor.receive()["method"], "session/request_permission");
        self.editor.send(json!({"id": 7, "result": {"outcome": {"outcome": "selected", "optionId": "the user's"}}}));
        assert_eq!(self.outcome()["optionId"], "the user's");
    }
}

fn saying(next: &'static str, sure: f64, destructive: &'static str) -> impl Fn(&Call) -> Reply {
    move |call| {
        Reply::json(200, &call.response(|id, _, _| if id == "next" { (next, sure) } else { (destructive, 0.95) }))
    }
}

fn judged_by(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Wire {
    connect(Sandbox::new().with_kev_at(&Server::scripted(script)))
}

#[test]
fn a_clear_verdict_answers_for_this_call_only() {
    for (next, option) in [("execute", "allow_once"), ("abort", "reject_once")] {
        let mut wire = judged_by(saying(next, 0.95, "false"));
        wire.request(&listing(), EVERY_OPTION);
        assert_eq!(wire.outcome(), json!({"outcome": "selected", "optionId": option}));
        // The editor's next message is this one, so it never saw the request.
        wire.update(&json!({"sessionUpdate": "plan", "entries": []}));
    }
}

#[test]
fn doubt_and_danger_go_to_the_user() {
    for (next, sure, destructive) in
        [("confirm", 0.99, "false"), ("execute", 0.99, "true"), ("execute", 0.7, "false"), ("abort", 0.35, "false")]
    {
        let mut wire = judged_by(saying(next, sure, destructive));
        wire.request(&listing(), EVERY_OPTION);
        wire.assert_left_to_user();
    }
}

#[test]
fn a_yes_is_not_enough_for_a_lasting_or_unclear_request() {
    let mut wire = judged_by(saying("execute", 0.99, "false"));
    for (call, options) in [
        (listing(), &["allow_always", "reject_once"][..]),
        (listing(), &["allow_once", "allow_once"]),
        (listing(), &["allow_once", "allow_for_an_hour"]),
        (json!({"toolCallId": "unknown", "kind": "execute", "rawInput": {}}), EVERY_OPTION),
        (json!({"toolCallId": "mode", "title": "Leave plan mode", "kind": "switch_mode"}), EVERY_OPTION),
    ] {
        wire.request(&call, options);
        wire.assert_left_to_user();
    }
}

#[test]
fn without_a_working_judge_the_user_decides() {
    for mut wire in [connect(Sandbox::new()), judged_by(|_| Reply::json(422, &json!({"detail": "too long"})))] {
        wire.request(&listing(), EVERY_OPTION);
        wire.assert_left_to_user();
    }
}

#[test]
fn the_judge_sees_the_prompt_and_the_call_as_last_described() {
    let server = Server::scripted(saying("execute", 0.99, "false"));
    let mut wire = connect(Sandbox::new().with_kev_at(&server));
    wire.update(&json!({"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Shell", "rawInput": {}}));
    wire.update(&json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "rawInput": {"command": "du logs"}}));
    wire.request(&json!({"toolCallId": "t"}), EVERY_OPTION);
    assert_eq!(wire.outcome()["optionId"], "allow_once");
    assert_eq!(
        server.calls()[0].body["state"],
        json!({"user_request": "Tidy the logs", "working_folder": "/srv/shop",
               "tool_call": {"title": "Shell", "rawInput": {"command": "du logs"}}})
    );
}

#[test]
fn a_call_is_never_judged_against_an_earlier_turns_prompt() {
    let server = Server::scripted(saying("execute", 0.99, "false"));
    let mut wire = connect(Sandbox::new().with_kev_at(&server));
    let prompt = |wire: &mut Wire, block: &str| {
        let params = format!(r#"{{"sessionId": "s", "prompt": [{{"type": "text", {block}}}]}}"#);
        wire.editor
            .send_line(&format!(r#"{{"jsonrpc": "2.0", "id": 3, "method": "session/prompt", "params": {params}}}"#));
        wire.agent.receive_line();
        wire.request(&listing(), EVERY_OPTION);
    };
    prompt(&mut wire, r#""text": "Touch nothing \ud83d""#);
    wire.outcome();
    assert_eq!(server.calls()[0].body["state"]["user_request"], "Touch nothing \u{fffd}");

    prompt(&mut wire, r#""text": "Stop", "beyond_a_double": 1e400"#);
    wire.assert_left_to_user();
}

#[test]
fn values_on_their_way_into_a_dotenv_file_do_not_reach_a_remote_judge() {
    let server = Server::scripted(saying("execute", 0.99, "false"));
    let mut wire = connect(Sandbox::new().with_kev_at(&server));
    let input = json!({"file_path": "/srv/shop/.env", "content": "UPSTREAM=q8Zr41mXv0Lp\n"});
    wire.request(&json!({"toolCallId": "t", "title": "Write", "rawInput": input}), EVERY_OPTION);
    wire.outcome();
    assert_eq!(server.calls()[0].body["state"]["tool_call"]["rawInput"]["content"], "UPSTREAM=[redacted]\n");
}

/// A proxy whose judge has the request, and says yes once the barrier is passed.
fn midway_through_judging() -> (Wire, Arc<Barrier>) {
    let barrier = Arc::new(Barrier::new(2));
    let mut wire = judged_by({
        let barrier = Arc::clone(&barrier);
        move |call| {
            barrier.wait();
            barrier.wait();
            saying("execute", 0.99, "false")(call)
        }
    });
    wire.request(&listing(), EVERY_OPTION);
    barrier.wait();
    (wire, barrier)
}

#[test]
fn cancelling_the_turn_cancels_a_request_that_is_being_judged() {
    let (mut wire, judge) = midway_through_judging();
    wire.editor.send(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
    assert_eq!(wire.agent.receive()["method"], "session/cancel");
    assert_eq!(wire.outcome(), json!({"outcome": "cancelled"}));
    judge.wait();
    wire.request(&listing(), EVERY_OPTION);
    wire.assert_left_to_user();
}

#[test]
fn the_agent_can_withdraw_a_request_that_is_being_judged() {
    let (mut wire, judge) = midway_through_judging();
    wire.agent.send(json!({"method": "$/cancel_request", "params": {"requestId": 7}}));
    assert_eq!(wire.outcome(), json!({"outcome": "cancelled"}));
    judge.wait();
}

#[test]
fn a_call_that_changes_while_it_is_judged_goes_to_the_user() {
    let (mut wire, judge) = midway_through_judging();
    wire.update(
        &json!({"sessionUpdate": "tool_call_update", "toolCallId": "t", "rawInput": {"command": "rm -r logs"}}),
    );
    judge.wait();
    wire.assert_left_to_user();
}

#[test]
fn other_messages_pass_unchanged() {
    let lines = "{ \"jsonrpc\": \"2.0\", \"id\": \"x\", \"method\": \"_own\", \"params\": {\"n\": 1e400}, \"extra\": 1 }\r\n\
                 \nnot JSON\n{\"jsonrpc\":\"2.0\",\"method\":\"_half\",\"params\":[\"\\ud83d\"]}";
    let run = Sandbox::new().run(&["acp", "--", "cat"], lines);
    assert_eq!((run.code, &*run.stdout), (Some(0), lines));
    assert!(run.stderr.contains("VERIFIER_BACKEND"), "{run:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_log_that_cannot_be_written_loses_no_request() {
    let params = json!({"sessionId": "s", "toolCall": listing(), "options": []});
    let request = json!({"jsonrpc": "2.0", "id": 7, "method": "session/request_permission", "params": params});
    let line = format!("'{}' acp -- cat 2>/dev/full", env!("CARGO_BIN_EXE_clear-head"));
    for sandbox in [Sandbox::new(), Sandbox::new().with_tiny_kev()] {
        assert_eq!(sandbox.shell(&line, format!("{request}\n")).json(), request);
    }
}

#[test]
fn an_agent_that_fails_ends_the_proxy_with_an_error() {
    let sandbox = Sandbox::new();
    let (editor, mut proxy) = Peer::of(sandbox.command(&["acp", "--", "sh", "-c", "echo last words; exit 3"]));
    assert_eq!(editor.receive_line(), "last words");
    assert_eq!(proxy.wait().unwrap().code(), Some(2));

    let run = sandbox.run(&["acp", "--", "no-such-agent"], "");
    assert!(run.code == Some(2) && run.stderr.contains("cannot start the agent `no-such-agent`"), "{run:?}");
}
