//! `ask` with the in-process model, and the cache of its verdicts.

use std::fs;

use serde_json::{Value, json};

#[cfg(target_os = "linux")]
use crate::tiny::run_limited;
use crate::{
    sandbox::Sandbox,
    tiny::{REQUEST, ask, fails_with, golden, has_verdicts, probabilities, succeeds},
};

/// For each golden question, the largest change of a probability.
fn drifts(precision: &str) -> Vec<f64> {
    let cases = golden();
    let input: Vec<&str> = cases.iter().map(|case| case.request.get()).collect();
    let responses = ask(&Sandbox::new().with_tiny_kev().env("KEV_PRECISION", precision), input.join("\n"));
    assert_eq!((cases.len(), responses.len()), (14, 14));
    let mut drifts = Vec::new();
    for (case, response) in cases.iter().zip(&responses) {
        let tokens = case.state_ids.len() + case.branch_ids.iter().map(Vec::len).sum::<usize>();
        assert_eq!(response["usage"]["input_tokens"], tokens);
        let answers = probabilities(response);
        assert!(answers.iter().map(Vec::len).eq(case.probs.iter().map(Vec::len)));
        for (ours, theirs) in answers.iter().zip(&case.probs) {
            drifts.push(ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max));
        }
    }
    drifts
}

#[test]
fn f32_gives_the_reference_outputs() {
    let drifts = drifts("f32");
    assert!(drifts.iter().all(|&drift| drift <= 1e-4), "{drifts:?}");
}

#[test]
fn int8_and_bf16_stay_near_the_reference_outputs() {
    for precision in ["INT8", "bf16"] {
        let drifts = drifts(precision);
        let mean = drifts.iter().sum::<f64>() / drifts.len() as f64;
        assert!(mean <= 0.03 && drifts.iter().all(|&drift| drift <= 0.10), "{precision}: {mean} {drifts:?}");
    }
}

#[test]
fn every_form_of_input_gives_the_same_responses() {
    let sandbox = Sandbox::new().with_tiny_kev();
    let other = REQUEST.replace("passed", "failed");
    let expected = ask(&sandbox, format!("{REQUEST}\n{other}\n"));
    assert_ne!(expected[0], expected[1]);

    let array = format!("[{REQUEST}, {other}]");
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&array).unwrap()).unwrap();
    let windows = format!("\u{feff}{REQUEST}\r\n\r\n{other}");
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [array.into_bytes(), pretty.into_bytes(), windows.into_bytes(), utf16] {
        assert_eq!(ask(&sandbox, input), expected);
    }
    let cut = |half: &str| ask(&sandbox, REQUEST.replace("passed", half));
    assert_eq!(cut(r"\ud83d"), cut("\u{fffd}"));
    sandbox.write("request.json", REQUEST);
    assert_eq!(succeeds(sandbox.run(&["ask", "request.json"], "")).json(), expected[0]);
}

#[test]
fn bad_input_is_named_before_any_model_is_prepared() {
    let sandbox = Sandbox::new().with_tiny_kev();
    for (input, cause) in [
        (" \n".to_owned(), "holds no request"),
        ("[]".into(), "holds no request"),
        ("7".into(), "expected a request or an array of requests"),
        (format!("{REQUEST}\n{{\"state\": \"x\"}}"), "missing field `questions` at line 2"),
        (format!("{REQUEST}\n{}", &REQUEST[..40]), "EOF while parsing"),
        (REQUEST.replace("noul", "rank"), "unknown variant `rank`"),
        ("[".repeat(100_000), "is not System One requests"),
    ] {
        fails_with(&sandbox.run(&["ask"], input), cause);
    }
    fails_with(&sandbox.run(&["ask", "absent.json"], ""), "cannot read absent.json");
    assert!(!sandbox.path("home").exists());
}

#[test]
fn without_a_backend_it_says_how_to_choose_one() {
    fails_with(&Sandbox::new().run(&["ask"], REQUEST), "VERIFIER_BACKEND");
}

#[test]
fn a_refused_request_keeps_its_line_and_the_others_are_answered() {
    let long = json!({"state": "1 ".repeat(9000), "questions": {"q": {"type": "noul"}}});
    let run = Sandbox::new().with_tiny_kev().run(&["ask"], format!("{long}\n{REQUEST}"));
    let lines: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(run.code == Some(2) && run.stderr.contains("request 1: "), "{run:?}");
    assert!(lines[0]["error"].as_str().unwrap().contains("over the limit"));
    assert!(lines[1]["answers"]["q"]["noul"].is_f64());
}

/// Under this limit the model refuses to load, so whatever is answered came from the cache.
#[test]
#[cfg(target_os = "linux")]
fn a_repeated_request_is_answered_without_loading_the_model() {
    let sandbox = Sandbox::new().with_tiny_kev();
    let first = ask(&sandbox, REQUEST).remove(0);
    sandbox.write("same.json", REQUEST);
    sandbox.write("new.json", REQUEST.replace("passed", "failed"));
    assert_eq!(succeeds(run_limited(&sandbox, "-v 400000", &["ask", "same.json"])).json(), first);
    fails_with(&run_limited(&sandbox, "-v 400000", &["ask", "new.json"]), "of memory");
}

#[test]
fn a_verdict_of_one_precision_is_not_served_for_another() {
    let sandbox = Sandbox::new().with_tiny_kev();
    let int8 = ask(&sandbox, REQUEST);
    let sandbox = sandbox.env("KEV_PRECISION", "f32");
    let f32 = ask(&sandbox, REQUEST);
    assert_ne!(int8, f32);

    fs::remove_dir_all(sandbox.path("home/verdicts")).unwrap();
    let sandbox = sandbox.env("KEV_CACHE", "off");
    assert_eq!(ask(&sandbox, REQUEST), f32);
    assert!(!has_verdicts(&sandbox));
}
