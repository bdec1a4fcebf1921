use std::process::Child;

use serde_json::{Value, json};

use crate::{
    peer::Peer,
    sandbox::Sandbox,
    server::{Reply, Server, every_claim},
};

struct Client {
    peer: Peer,
    _server: Child,
    _sandbox: Sandbox,
}

fn hello() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}})
}

impl Client {
    fn new(sandbox: Sandbox) -> Self {
        let (peer, server) = Peer::of(sandbox.command(&["mcp"]));
        let mut client = Self { peer, _server: server, _sandbox: sandbox };
        assert_eq!(client.request("initialize", &hello())["serverInfo"]["name"], "clear-head");
        client.peer.send(json!({"method": "notifications/initialized"}));
        client
    }

    fn of(judge: &Server) -> Self {
        Self::new(Sandbox::new().with_kev_at(judge))
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.peer.send(json!({"id": 1, "method": method, "params": params}));
        self.peer.receive()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let mut result = self.request("tools/call", &json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    fn fail(&mut self, tool: &str, arguments: &Value, cause: &str) {
        let result = self.request("tools/call", &json!({"name": tool, "arguments": arguments}));
        assert!(result["isError"] == true && result["structuredContent"].is_null(), "{result}");
        assert!(result["content"][0]["text"].as_str().unwrap().contains(cause), "{result}");
    }
}

fn decision(extra: &Value) -> Value {
    let next = json!({"type": "choice", "instructions": "What now?", "criteria": {"run": null, "skip": null}});
    let mut arguments = json!({"state": {"command": "rm -r data"}, "questions": {"next": next}});
    arguments.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    arguments
}

#[test]
fn without_a_model_only_the_tools_that_need_one_fail() {
    let mut client = Client::new(Sandbox::new());
    let listed = client.request("tools/list", &json!({}));
    let names: Vec<_> = listed["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["jev_decide", "jev_gate", "jev_computer_use", "jev_recipe", "verify_claims"]);

    client.fail("jev_decide", &decision(&json!({})), "VERIFIER_BACKEND");
    client.fail("jev_decide", &decision(&json!({"backend": "heuristic"})), "VERIFIER_BACKEND");
    client.fail("jev_computer_use", &json!({"goal": "Pay", "visible": ["Pay"]}), "VERIFIER_BACKEND");
    client.fail("jev_recipe", &json!({"id": "compaction"}), "VERIFIER_BACKEND");

    let answers = json!({"next": {"type": "choice", "choice": "run", "confidence": 0.9}});
    let gate = client.call("jev_gate", &json!({"answers": answers, "executeAbove": null}));
    assert!(gate["action"] == "execute" && gate["reason"].as_str().unwrap().contains("not checked"), "{gate}");
    client.fail("jev_gate", &json!({"answers": answers, "destructiveID": "x"}), "`destructiveID` is not an argument");
}

#[test]
fn half_an_emoji_or_a_stray_line_does_not_lose_a_call() {
    let mut client = Client::new(Sandbox::new());
    let params = r#"{"name": "verify_claims", "arguments": {"draft": "It works \ud83d", "evidence": []}}"#;
    client.peer.send_line("\r\nnot JSON");
    client.peer.send_line(&format!(r#"{{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {params}}}"#));
    assert_eq!(client.peer.receive()["result"]["structuredContent"]["claims"][0]["text"], "It works \u{fffd}");
}

#[test]
fn a_request_that_is_nested_too_deep_is_refused_and_the_next_is_served() {
    let mut client = Client::new(Sandbox::new());
    let mut error_at = |levels: usize| {
        let deep = "[".repeat(levels - 2) + &"]".repeat(levels - 2);
        client.peer.send_line(&format!(r#"{{"params": {{"a": {deep}}}, "jsonrpc": "2.0", "id": 7, "method": "x"}}"#));
        let mut reply = client.peer.receive();
        assert_eq!(reply["id"], 7);
        reply["error"].take()
    };
    for levels in [100_000, 128] {
        assert!(error_at(levels)["message"].as_str().unwrap().contains("recursion limit"));
    }
    assert_eq!(error_at(127)["code"], -32601);
}

#[test]
fn a_last_message_without_a_line_break_is_answered() {
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello()});
    assert_eq!(Sandbox::new().run(&["mcp"], hello.to_string()).json()["result"]["serverInfo"]["name"], "clear-head");
}

#[test]
fn decide_asks_about_destructiveness_unprompted() {
    let judge = Server::answering(|id, _, _| (if id == "next" { "run" } else { "true" }, 0.99));
    let mut client = Client::of(&judge);
    let result = client.call("jev_decide", &decision(&json!({"backend": "auto"})));
    assert_eq!((&result["backend"], &result["model"]), (&json!("kev"), &json!("loopback")));
    assert_eq!((&result["gate"]["action"], &result["gate"]["destructive"]), (&json!("confirm"), &json!(0.99)));
    assert_eq!(client.call("jev_gate", &json!({"answers": result["answers"]})), result["gate"]);

    let ungated = client.call("jev_decide", &decision(&json!({"gate": false})));
    assert!(ungated["gate"].is_null() && ungated["answers"].as_object().unwrap().len() == 1, "{ungated}");
}

#[test]
fn a_faulty_call_is_refused_before_anything_is_sent() {
    let judge = Server::scripted(|_| Reply::hang_up());
    let mut client = Client::of(&judge);
    for (extra, cause) in [
        (json!({"destructiveId": "is_destuctive"}), "`is_destuctive`"),
        (json!({"backend": "jev"}), "VERIFIER_BACKEND"),
        (json!({"questions": {}}), "at least one question"),
        (json!({"questions": {"q": {"type": "noul", "question": "Safe?"}}}), "`question` is not a field"),
        (json!({"state": null}), "`state`"),
    ] {
        client.fail("jev_decide", &decision(&extra), cause);
    }
    client.fail("jev_computer_use", &json!({"goal": "Pay", "visible": vec!["Pay"; 255]}), "at most 254");
    client.fail("jev_recipe", &json!({"id": "soup"}), "support-route");
    assert!(judge.calls().is_empty());
}

/// Clicks `target`, and finds only deleting unsafe.
fn clicking(target: &'static str, sure: f64) -> Server {
    Server::answering(move |id, question, _| {
        let deletes = question["instructions"].as_str().unwrap().contains("Удалить");
        match id {
            "next_action" => ("click", 0.99),
            "target" => (target, sure),
            "is_safe" => (if deletes { "false" } else { "true" }, 0.99),
            "is_destructive" => ("false", 0.99),
            _ => ("2", 0.9),
        }
    })
}

#[test]
fn computer_use_judges_the_step_that_it_chose() {
    let screen = json!({"goal": "Open the file", "visible": ["Открыть", "Удалить", "Открыть", "None", "🔍"]});
    for (target, sure, label, index, action) in [
        ("открыть", 0.99, json!("Открыть"), json!(0), "execute"),
        ("удалить", 0.99, json!("Удалить"), json!(1), "confirm"),
        ("открыть_3", 0.99, json!("Открыть"), json!(2), "execute"),
        ("none_4", 0.99, json!("None"), json!(3), "execute"),
        ("_5", 0.4, json!("🔍"), json!(4), "escalate"),
        ("none", 0.99, Value::Null, Value::Null, "escalate"),
    ] {
        let step = Client::of(&clicking(target, sure)).call("jev_computer_use", &screen);
        assert_eq!((&step["target"], &step["targetIndex"], &step["gate"]["action"]), (&label, &index, &json!(action)));
        assert_eq!(step["answers"].as_object().unwrap().len(), 5);
    }
}

#[test]
fn every_recipe_runs_and_is_gated() {
    let judge = Server::answering(|id, _, _| match id {
        "department" => ("billing", 0.99),
        "next" => ("run", 0.99),
        "next_action" => ("click", 0.99),
        "target" => ("close_account", 0.99),
        "urgency" | "blast_radius" | "goal_progress" => ("1", 0.99),
        _ => ("true", 0.99),
    });
    let mut client = Client::of(&judge);
    for id in ["support-route", "computer-use", "destructive-gate", "compaction"] {
        let result = client.call("jev_recipe", &json!({"id": id}));
        assert_eq!((&result["recipe"], &result["gate"]["action"]), (&json!(id), &json!("confirm")));
        let again = client.call(result["call"]["tool"].as_str().unwrap(), &result["call"]["arguments"]);
        assert_eq!(again["answers"], result["answers"]);
    }
}

#[test]
fn verify_claims_applies_the_rules_to_evidence_in_any_form() {
    let mut client = Client::new(Sandbox::new());
    for (output, verdict) in [
        ("test result: FAILED. 13 passed; 1 failed; 0 ignored", "contradicted"),
        ("test result: ok. 14 passed; 0 failed; 0 ignored", "supported"),
    ] {
        for evidence in [
            json!([{"command": "cargo test", "output": output}]),
            json!([{"path": "README.md", "text": "A shop."}, {"source": "cargo test", "text": output}]),
            json!([format!("$ ls\r\nsrc\r\n$ cargo test\r\n{output}")]),
            json!(output),
            json!(output.replace("result: ", "result: \x1b[1m").replace(". ", "\x1b[0m. ")),
        ] {
            let report = client.call("verify_claims", &json!({"draft": "All 14 tests pass.", "evidence": evidence}));
            assert_eq!(report["claims"][0]["verdict"], verdict, "{evidence} {report}");
            assert_eq!(report["blocked"], verdict == "contradicted");
        }
    }
    client.fail("verify_claims", &json!({"draft": "Done.", "evidence": [{"out": "x"}]}), "{command, output, exitCode}");
}

#[test]
fn verify_claims_tells_a_file_written_from_one_read() {
    let mut client = Client::new(Sandbox::new());
    for (field, blocked) in [("written", false), ("text", true)] {
        let evidence = json!([{"path": "src/date.rs", field: "fn parse_date() {}"}]);
        let report = client.call("verify_claims", &json!({"draft": "I created `src/date.rs`.", "evidence": evidence}));
        assert_eq!(report["blocked"], blocked, "{report}");
    }
}

#[test]
fn verify_claims_takes_nothing_for_undone_that_plain_text_may_tell_of() {
    let mut client = Client::new(Sandbox::new());
    let notes = "Wrote src/date.rs, ran the suite without a failure, committed, and pushed to origin/main.";
    for draft in ["I created `src/date.rs`.", "All tests pass.", "I committed the change.", "I pushed to main."] {
        for (evidence, blocked) in [
            (json!([notes]), false),
            (json!([{"source": "my notes", "text": notes}]), false),
            (json!([{"command": "ls", "output": "README.md"}]), true),
        ] {
            let report = client.call("verify_claims", &json!({"draft": draft, "evidence": evidence}));
            assert_eq!(report["blocked"], blocked, "{evidence} {report}");
        }
    }
}

#[test]
fn verify_claims_takes_the_rest_to_the_judge() {
    let evidence =
        json!([{"path": "src/cache.rs", "text": "// The cache evicts the newest entry first.\nfn evict() {}"}]);
    let draft = json!({"draft": "The cache evicts the oldest entry first.", "evidence": evidence});
    let report = Client::of(&Server::answering(every_claim("contradicted"))).call("verify_claims", &draft);
    assert_eq!((&report["blocked"], &report["claims"][0]["decided_by"]), (&json!(true), &json!("judge")), "{report}");
}
