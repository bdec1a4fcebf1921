use serde_json::json;

use crate::{
    sandbox::{Run, Sandbox},
    server::{Call, Reply, Server},
};

/// Searches 40 tools, of which the last is about invoices.
fn route(sandbox: &Sandbox, query: &str) -> Run {
    let about = |number| if number == 39 { "Sends the invoices" } else { "Draws the charts" };
    let tools: Vec<_> =
        (0..40).map(|number| json!({"name": format!("tool{number}"), "description": about(number)})).collect();
    sandbox.run(&["route"], json!({"kind": "tool", "query": query, "candidates": tools}).to_string())
}

fn favour_the_last(call: &Call) -> Reply {
    Reply::json(200, &call.response(|id, _, _| ("true", if id == "tool39" { 0.65 } else { 0.64 })))
}

#[test]
fn shared_words_save_rounds_but_hide_nothing() {
    for (query, rounds, unjudged) in [("Send the March invoice", 1, 28), ("Bill our customer", 4, 0)] {
        let judge = Server::scripted(favour_the_last);
        let found = route(&Sandbox::new().with_kev_at(&judge), query).json();
        assert_eq!((&found["matches"], &found["unjudged"]), (&json!(["tool39"]), &json!(unjudged)));
        assert_eq!(found["probabilities"].as_object().unwrap().len(), 40 - unjudged);
        assert_eq!(judge.calls().len(), rounds);
    }
}

#[test]
fn a_judge_that_fails_in_any_round_finds_nothing() {
    let judge = Server::scripted(|call| if call.number == 0 { favour_the_last(call) } else { Reply::text(400, "no") });
    for sandbox in [Sandbox::new().with_kev_at(&judge), Sandbox::new()] {
        let run = route(&sandbox, "Bill our customer");
        assert_eq!((run.code, &*run.stdout), (Some(2), ""));
    }
}

#[test]
fn a_repeated_name_is_judged_once_by_its_likeliest_description() {
    let judge = Server::answering(|_, _, _| ("true", 0.9));
    let search = r#"{"kind": "tool", "query": "Send the invoice \ud83d", "candidates": [
        {"name": "office", "description": "Sends invoices"}, {"name": "office", "description": "Draws charts"}]}"#;
    let found = Sandbox::new().with_kev_at(&judge).run(&["route"], search).json();
    assert_eq!(found, json!({"matches": ["office"], "probabilities": {"office": 0.9}, "unjudged": 0}));
    assert!(judge.calls()[0].body["questions"]["office"].to_string().contains("Sends invoices"));
}
