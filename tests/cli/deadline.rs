//! The order and rounds in which a judge is asked, and what a check reports when time runs out.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use clear_head::{
    agents,
    judge::{Answer, Criteria, Judge, JudgeError, Request, Response},
    settings::Backend,
    verify::{self, Policy},
};
use serde_json::Value;

use crate::{
    sandbox::Sandbox,
    server::{Reply, Server, every_claim},
    transcript::Transcript,
};

const PARTS: [&str; 6] = ["parser", "router", "mailer", "planner", "printer", "loader"];
const FALSEHOOD: &str = "`retry` gives up after the first timeout.";
const NEVER: Duration = Duration::from_mins(10);

fn session() -> Transcript {
    let session = Transcript::new("Explain the code.").read("/repo/retry.rs", "// retry never gives up on a timeout");
    PARTS.iter().fold(session, |session, part| session.read(&format!("/repo/{part}.rs"), &format!("// a lazy {part}")))
}

/// True claims, and the false one last.
fn answer() -> String {
    PARTS.map(|part| format!("The {part} is lazy. ")).concat() + FALSEHOOD
}

fn hook(server: &Server, answer: &str) -> Value {
    session().hook(&Sandbox::new().with_kev_at(server).env("CLEAR_HEAD_DEADLINE", "4"), answer).json()
}

#[test]
fn the_riskiest_claim_is_read_twice_before_a_slow_judge_uses_up_the_time() {
    let server = Server::scripted(|call| {
        let reply = Reply::json(200, &call.response(every_claim("contradicted")));
        if call.body["questions"].to_string().contains("retry") { reply } else { reply.after(NEVER) }
    });
    let output = hook(&server, &answer());
    assert!(output["reason"].as_str().unwrap().contains(FALSEHOOD), "{output}");
    assert!(output["systemMessage"].as_str().unwrap().contains("6 claims"), "{output}");
}

#[test]
fn claims_that_share_a_state_are_not_sent_as_one_request_that_a_slow_judge_cannot_finish() {
    let server = Server::answering(every_claim("supported"));
    let answer = PARTS.map(|part| format!("`retry` never gives up on the {part}. ")).concat().repeat(3);
    session().hook(&Sandbox::new().with_kev_at(&server), &answer);
    let questions: Vec<usize> =
        server.calls().iter().map(|call| call.body["questions"].as_object().unwrap().len()).collect();
    assert!(questions[0] <= 6 && questions.iter().sum::<usize>() == 18, "{questions:?}");
}

#[test]
fn a_suspicion_without_its_second_reading_is_unchecked() {
    let server = Server::scripted(|call| {
        let reply = Reply::json(200, &call.response(every_claim("contradicted")));
        if call.number == 0 { reply } else { reply.after(NEVER) }
    });
    let output = hook(&server, FALSEHOOD);
    assert_eq!(output["decision"], Value::Null);
    assert!(output["systemMessage"].as_str().unwrap().contains("1 claim"), "{output}");
}

/// Finds the evidence insufficient until it is asked again, which is the longest way to a block.
#[derive(Default)]
struct Hesitant {
    calls: Mutex<Vec<&'static str>>,
}

impl Judge for Hesitant {
    fn ask(&self, requests: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
        let mut calls = self.calls.lock().unwrap();
        let verdict = if calls.contains(&"ask") { "contradicted" } else { "insufficient" };
        calls.push("ask");
        let answer = |id: &str, criteria: &Criteria| match criteria {
            Criteria::Choice(options) => {
                let probabilities: Vec<f64> = options.keys().map(|name| f64::from(name == verdict)).collect();
                Answer::from_probabilities(criteria, &probabilities)
            }
            _ => Answer::Noul { noul: f64::from(id.starts_with("fact")) },
        };
        let respond = |request: &Request| {
            let answers = request.questions.iter().map(|(id, question)| (id.clone(), answer(id, &question.criteria)));
            let usage = clear_head_models::system_one::Usage::default();
            Ok(Response { model: "hesitant".into(), answers: answers.collect(), usage })
        };
        requests.iter().map(respond).collect()
    }

    fn warm_up(&self) {
        self.calls.lock().unwrap().push("warm_up");
    }
}

/// The hosted judge's calls, and whether the answer was blocked.
fn calls_for(answer: &str) -> (Vec<&'static str>, bool) {
    let session = agents::read_text(&session().text()).unwrap().session;
    let judge = Hesitant::default();
    let report =
        verify::check(&session, answer, Some(&judge), &Policy::new(Backend::Jev), Some(Instant::now() + NEVER));
    (judge.calls.into_inner().unwrap(), report.blocked)
}

#[test]
fn a_hosted_judge_is_asked_in_three_rounds_at_most() {
    let invented = " The router compresses outgoing frames with a shared dictionary.";
    assert_eq!(calls_for(&(answer() + invented)), (vec!["warm_up", "ask", "ask", "ask"], true));
}

#[test]
fn an_answer_without_an_open_claim_never_wakes_the_judge() {
    assert_eq!(calls_for("Shall I go on?"), (vec![], false));
}

#[test]
fn a_slow_judge_gives_a_wider_look_to_the_riskiest_doubts_only() {
    let lazy_lines =
        |part: &str| (0..40).map(|n| format!("// the {part} is lazy in step {n}\n")).collect::<Vec<_>>().concat();
    let read = |session: Transcript, part: &&str| session.read(&format!("/repo/{part}.rs"), &lazy_lines(part));
    let session = PARTS.iter().fold(Transcript::new("Explain the code."), read);
    let questions_asked = |sandbox: fn(Sandbox, &Server) -> Sandbox, delay: Duration| {
        let server =
            Server::scripted(move |call| Reply::json(200, &call.response(every_claim("insufficient"))).after(delay));
        session.check(&sandbox(Sandbox::new(), &server), &PARTS.map(|part| format!("The {part} is lazy. ")).concat());
        server.calls().iter().map(|call| call.body["questions"].as_object().unwrap().len()).sum::<usize>()
    };
    assert_eq!(questions_asked(Sandbox::with_jev_at, Duration::ZERO), 2 * PARTS.len());
    let slow = questions_asked(Sandbox::with_kev_at, Duration::from_secs(3));
    assert!((PARTS.len() + 1..2 * PARTS.len()).contains(&slow), "{slow}");
}
