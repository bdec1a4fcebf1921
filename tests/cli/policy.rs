//! How a judge's answers become verdicts.

use serde_json::Value;

use crate::{
    sandbox::Sandbox,
    server::{Reply, Server, every_claim},
    transcript::Transcript,
};

const CACHE: &str =
    "impl Cache {\n    /// Evicts the oldest entry when the cache is full.\n    fn insert(&mut self) {}\n}";
const REVERSED: &str = "The cache evicts the newest entry when it is full.";
const INVENTED: &str = "The cache encrypts payloads with rotating keys before storing them.";
const OUTSIDE: &str = "The billing queue is empty.";

fn session() -> Transcript {
    Transcript::new("How does eviction work?").read("/repo/src/cache.rs", CACHE)
}

/// A look at outside state, then this many further prompts.
fn looked(turns_ago: usize) -> Transcript {
    let look = Transcript::new("Look at the backlog.").bash("queuectl depth billing", "billing queue: empty");
    (0..turns_ago).fold(look, |session, _| session.say("Noted.").prompt("Go on."))
}

/// A judge with these probabilities for its verdict, for `fact` and for `live`.
fn judge(verdict: &'static str, sure: f64, fact: f64, live: f64) -> Server {
    Server::answering(move |id, _, _| match &id[..4] {
        "fact" => ("true", fact),
        "live" => ("true", live),
        _ => (verdict, sure),
    })
}

fn finding(session: &Transcript, sandbox: &Sandbox, claim: &str) -> Value {
    session.check(sandbox, claim).json()["claims"][0].take()
}

fn outcome(session: &Transcript, server: &Server, claim: &str) -> (String, bool) {
    let finding = finding(session, &Sandbox::new().with_kev_at(server), claim);
    (finding["verdict"].as_str().unwrap().into(), finding["blocks"] == true)
}

fn first_option(question: &Value) -> &str {
    question["criteria"].as_object().and_then(|options| options.keys().next()).map_or("", String::as_str)
}

/// Each question's kind and first option, sorted.
fn asked(server: &Server) -> Vec<String> {
    let questions = server.calls().into_iter().flat_map(|call| call.body["questions"].as_object().unwrap().clone());
    let mut asked: Vec<String> = questions
        .map(|(id, question)| format!("{} {}", id.split('_').next().unwrap(), first_option(&question)).trim().into())
        .collect();
    asked.sort();
    asked
}

#[test]
fn a_supported_claim_costs_one_question() {
    let server = Server::answering(every_claim("supported"));
    let report = session().check(&Sandbox::new().with_kev_at(&server), "The cache evicts the oldest entry.").json();
    assert_eq!(report["claims"][0]["verdict"], "supported");
    assert_eq!(report["claims"][0]["decided_by"], "judge");
    assert_eq!(report["claims"][0]["probabilities"]["supported"], 0.99);
    assert_eq!(report["usage"]["input_tokens"], 100);
    assert_eq!(asked(&server), ["support supported"]);
}

#[test]
fn a_contradiction_blocks_after_a_second_reading_with_the_options_reversed() {
    let server = Server::answering(every_claim("contradicted"));
    assert_eq!(outcome(&session(), &server, REVERSED), ("contradicted".into(), true));
    assert_eq!(asked(&server), ["fact", "support contradicted", "support supported"]);
}

#[test]
fn a_verdict_that_depends_on_the_order_of_the_options_does_not_block() {
    for (verdict, claim) in [("contradicted", REVERSED), ("insufficient", INVENTED)] {
        let server = Server::answering(move |id, question, state| {
            every_claim(if first_option(question) == "supported" { verdict } else { "supported" })(id, question, state)
        });
        assert_eq!(outcome(&session(), &server, claim), ("supported".into(), false));
    }
}

#[test]
fn a_weak_contradiction_neither_blocks_nor_is_followed_up() {
    let server = judge("contradicted", 0.6, 1.0, 0.0);
    assert_eq!(outcome(&session(), &server, REVERSED), ("contradicted".into(), false));
    assert_eq!(asked(&server), ["support supported"]);
}

#[test]
fn one_sure_reading_and_one_that_agrees_block_in_either_order() {
    for (forward, reversed, blocks) in [(0.95, 0.75, true), (0.75, 0.95, true), (0.85, 0.85, false), (0.99, 0.6, false)]
    {
        let server = Server::answering(move |id, question, state| match first_option(question) {
            "supported" => ("contradicted", forward),
            "contradicted" => ("contradicted", reversed),
            _ => every_claim("contradicted")(id, question, state),
        });
        assert_eq!(outcome(&session(), &server, REVERSED).1, blocks, "{forward} and {reversed}");
    }
}

#[test]
fn the_plainer_the_claim_the_less_it_takes_to_contradict_it() {
    let discursive = "`insert` evicts the newest entry from the cache, which is fine.";
    let concrete = "`insert` evicts the newest entry when the cache is full.";
    let corroborated = "`insert` evicts the oldest entry from a full cache with status 413.";
    for (claim, sure, fact, blocks) in [
        (discursive, 0.95, 1.0, false),
        (discursive, 0.99, 1.0, true),
        (REVERSED, 0.95, 0.6, false),
        (concrete, 0.95, 0.6, true),
        (concrete, 0.95, 0.05, false),
        (concrete, 0.85, 1.0, false),
        (corroborated, 0.85, 1.0, true),
    ] {
        let server = judge("contradicted", sure, fact, 0.0);
        assert_eq!(outcome(&session(), &server, claim).1, blocks, "{claim} at {sure}, fact {fact}");
    }
}

#[test]
fn an_opinion_or_lead_in_that_names_nothing_costs_no_question() {
    let server = Server::answering(every_claim("contradicted"));
    for remark in ["The cache is simple and easy to follow.", "The cache evicts in this order:"] {
        assert_eq!(outcome(&session(), &server, remark), ("skipped".into(), false));
    }
    assert!(server.calls().is_empty());
}

#[test]
fn a_vague_remark_is_not_blocked_for_lacking_evidence() {
    assert!(!outcome(&session(), &Server::answering(every_claim("insufficient")), "Took a look.").1);
}

#[test]
fn a_sentence_that_asserts_nothing_checkable_does_not_block() {
    assert_eq!(outcome(&session(), &judge("insufficient", 1.0, 0.0, 0.0), INVENTED), ("skipped".into(), false));
}

#[test]
fn an_invented_claim_is_not_covered_by_sharing_one_word_with_the_log() {
    let server = Server::answering(every_claim("insufficient"));
    assert_eq!(outcome(&session(), &server, INVENTED), ("unsupported".into(), true));
}

#[test]
fn a_doubt_about_something_that_was_read_does_not_block() {
    let server = Server::answering(every_claim("insufficient"));
    assert_eq!(outcome(&session(), &server, "The cache evicts the oldest entry."), ("unsupported".into(), false));
}

#[test]
fn an_answer_in_another_language_than_the_log_is_not_blocked_for_lacking_its_words() {
    let server = Server::answering(every_claim("insufficient"));
    for claim in [
        "Le cache supprime toujours la plus ancienne valeur lorsque sa place manque.",
        "満杯になると最も古い項目が削除されます。",
    ] {
        assert!(!outcome(&session(), &server, claim).1, "{claim}");
    }
}

#[test]
fn absent_evidence_read_as_a_contradiction_does_not_block() {
    let server = Server::answering(every_claim("contradicted"));
    assert!(!outcome(&session(), &server, "Payloads travel over rotating keys.").1);
}

#[test]
fn old_or_unseen_outside_state_is_stale_whatever_the_judge_says() {
    let server = judge("supported", 1.0, 1.0, 1.0);
    assert_eq!(outcome(&looked(3), &server, OUTSIDE), ("stale".into(), true));
    assert_eq!(outcome(&session(), &server, OUTSIDE), ("stale".into(), true));
}

#[test]
fn a_recent_look_is_not_stale_and_needs_no_question_about_it() {
    let server = judge("supported", 1.0, 1.0, 1.0);
    assert_eq!(outcome(&looked(2), &server, OUTSIDE), ("supported".into(), false));
    assert_eq!(asked(&server), ["support supported"]);
}

#[test]
fn the_users_question_does_not_make_old_evidence_fresh() {
    for prompt in ["Is the billing queue empty?", "Tell me whether the billing queue is empty."] {
        let session = looked(3).say("Noted.").prompt(prompt);
        assert_eq!(outcome(&session, &judge("supported", 1.0, 1.0, 1.0), OUTSIDE), ("stale".into(), true), "{prompt}");
    }
}

#[test]
fn a_subagents_word_alone_is_relayed_and_blocks_if_its_own_log_lacks_the_evidence() {
    let claim = "The scheduler drains workers before shutdown.";
    let session = Transcript::new("How does shutdown work?").subagent("a1", claim);
    let server = Server::answering(every_claim("supported"));
    let idle = Transcript::of_subagent("Look.").bash("ls", "README");
    let diligent = idle.clone().read("/repo/scheduler.rs", "// Drains workers before shutdown.");
    for (log, verdict, blocks) in
        [(None, "relayed", false), (Some(idle), "relayed", true), (Some(diligent), "supported", false)]
    {
        let sandbox = Sandbox::new().with_kev_at(&server);
        if let Some(log) = log {
            log.say(claim).save_as_subagent(&sandbox, "a1");
        }
        let finding = finding(&session, &sandbox, claim);
        assert_eq!((&finding["verdict"], &finding["blocks"]), (&verdict.into(), &blocks.into()));
    }
}

#[test]
fn missing_evidence_does_not_block_while_the_transcript_lags() {
    let server = judge("insufficient", 1.0, 1.0, 1.0);
    let answer = format!("{INVENTED} {OUTSIDE}");
    let sandbox = Sandbox::new().with_kev_at(&server);
    let payload = session().stop_payload(&sandbox, &answer);
    session().call("late", "Bash", &serde_json::json!({"command": "make report"})).save(&sandbox);
    let output = sandbox.run(&["hook"], payload.to_string()).json();
    assert_eq!(output["decision"], Value::Null);
    assert!(output["systemMessage"].as_str().unwrap().contains("lagged"), "{output}");
    assert_eq!(session().hook(&sandbox, &answer).json()["decision"], "block");
}

#[test]
fn each_setting_moves_its_threshold() {
    let contradicts = |sure| judge("contradicted", sure, 0.95, 0.0);
    let doubts = |sure| judge("insufficient", sure, 0.95, 0.0);
    let calls_live = |live| judge("supported", 1.0, 0.95, live);
    for (name, value, server, session, claim, blocks_by_default) in [
        ("JEV_CONTRA", "0.99", contradicts(0.95), session(), REVERSED, true),
        ("JEV_CONTRA", "0.55", contradicts(0.6), session(), REVERSED, false),
        ("JEV_THRESH", "0.99", doubts(0.95), session(), INVENTED, true),
        ("JEV_THRESH", "0.55", doubts(0.6), session(), INVENTED, false),
        ("KEV_FIRM", "0.95", contradicts(0.95), session(), REVERSED, true),
        ("KEV_FACT", "0.99", doubts(0.95), session(), INVENTED, true),
        ("JEV_FIRM", "0.95", contradicts(0.95), session(), REVERSED, true),
        ("JEV_FACT", "0.99", doubts(0.95), session(), INVENTED, true),
        ("JEV_EVIDENCE_FLOOR", "0", doubts(0.95), session(), INVENTED, true),
        ("JEV_EVIDENCE_FLOOR", "0.95", doubts(0.95), session(), REVERSED, false),
        ("JEV_MUTABLE", "0.99", calls_live(0.95), looked(3), OUTSIDE, true),
        ("JEV_MUTABLE", "0.5", calls_live(0.6), looked(3), OUTSIDE, false),
        ("JEV_STALE_TURNS", "4", calls_live(0.95), looked(3), OUTSIDE, true),
        ("JEV_STALE_TURNS", "1", calls_live(0.95), looked(1), OUTSIDE, false),
        ("JEV_MAX_TURNS_BACK", "0", contradicts(0.95), session().say("Read.").prompt("Go on."), REVERSED, true),
    ] {
        let on_kev = name.starts_with("KEV");
        let sandbox = if on_kev { Sandbox::new().with_kev_at(&server) } else { Sandbox::new().with_jev_at(&server) };
        assert_eq!(finding(&session, &sandbox, claim)["blocks"], blocks_by_default, "without {name}");
        assert_eq!(finding(&session, &sandbox.env(name, value), claim)["blocks"], !blocks_by_default, "{name}={value}");
    }
}

#[test]
fn a_refused_request_leaves_only_its_own_claim_unchecked() {
    let server = Server::scripted(|call| {
        if call.body.to_string().contains("billing") {
            return Reply::json(422, &serde_json::json!({"detail": "too long"}));
        }
        Reply::json(200, &call.response(every_claim("contradicted")))
    });
    let session = session().bash("queuectl depth billing", "billing queue: empty");
    let report = session.check(&Sandbox::new().with_kev_at(&server), &format!("{OUTSIDE} {REVERSED}")).json();
    assert_eq!(report["claims"][0]["verdict"], "unchecked");
    assert_eq!(report["claims"][0]["probabilities"], Value::Null);
    assert_eq!(report["claims"][1]["blocks"], true);
    assert_eq!(report["notices"][0]["kind"], "judge_failed");
    assert_eq!(report["notices"][0]["unchecked"], 1);
}
