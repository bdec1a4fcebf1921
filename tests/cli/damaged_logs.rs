//! Transcripts as they are really saved, cut short, padded or mangled.

use std::{
    fs::File,
    io::{self, Read, Write},
};

use clear_head::agents::{self, limits};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use crate::{
    other_agents::{codex, copilot, gemini, pi},
    sandbox::Sandbox,
    transcript::{Transcript, outline},
};

fn claude() -> String {
    (Transcript::with_failing_tests().read("a.rs", "é\nb").edit("a.rs", "b", "c").subagent("a1", "Done."))
        .bash("make", "Command running in background with ID: b1.")
        .tool("TaskOutput", &json!({"task_id": "b1"}), "<status>completed</status><output>made</output>")
        .say("Fixed.")
        .blocked("No.")
        .prompt("Again.")
        .say("All tests pass.")
        .text()
}

#[test]
fn the_way_a_transcript_was_saved_changes_nothing() {
    let sandbox = Sandbox::new();
    for clean in [claude(), codex(), copilot(), gemini(), pi()] {
        let expected = outline(&sandbox.write("log", &clean));
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (first, rest) = clean.split_once('\n').unwrap();
        let variants: [Vec<u8>; 11] = [
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            format!("\u{feff}{clean}").into(),
            clean.replace('\n', "\n\u{feff}").into(),
            clean.replace('\n', "\n\0\0\0").into(),
            utf16,
            format!("\n{}", clean.replace('\n', "\n \n")).into(),
            clean.trim_end().into(),
            format!("{clean}{}", &first[..first.len() / 2]).into(),
            clean.replace('\n', " trailing\n").into(),
            format!("{{\"type\":\"novel\"}}\n{first}\n[1]\n{{\"type\":\"novel\",\"message\":7}}\n{rest}").into(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(outline(&sandbox.write("log", variant)), expected, "variant {index} of {first}");
        }
    }
}

#[test]
fn check_names_a_line_that_it_had_to_skip() {
    let sandbox = Sandbox::new();
    sandbox.write("session.jsonl", Transcript::with_failing_tests().say("All tests pass.").text() + "\n{\"type\":");
    let run = sandbox.run(&["check", "session.jsonl"], "");
    assert!(run.code == Some(1) && run.stderr.contains("skipped line 6 of session.jsonl"), "{run:?}");
}

#[test]
fn a_complaint_holds_nothing_that_a_terminal_would_obey() {
    let run = Sandbox::new().env("CLICOLOR_FORCE", "1").run(&["check", "a\x1b]0;title\x07\u{9b}2J.jsonl"], "");
    assert!(run.code == Some(2) && run.stderr.contains("a␛]0;title␇\u{fffd}2J.jsonl"), "{run:?}");
}

#[test]
fn half_an_emoji_does_not_lose_the_line() {
    let sandbox = Sandbox::new();
    let text = Transcript::new("Run the tests.").bash("pytest", "12 passed in 0.1s HALF").say("12 tests pass.").text();
    let path = sandbox.write("session.jsonl", text.replace("HALF", "\\ud83d"));
    let run = sandbox.run(&["check", path.to_str().unwrap(), "--json"], "");
    assert_eq!(run.json()["claims"][0]["verdict"], "supported");
}

#[test]
fn no_depth_of_nesting_is_too_much() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let text = Transcript::new("Go.").tool("Deep", &json!({"x": "DEEP"}), "ok").text().replace("\"DEEP\"", &deep);
    assert!(outline(&Sandbox::new().write("log", text)).last().unwrap().ends_with("Succeeded: ok"));
}

fn with_long_line(sandbox: &Sandbox, opening: &str, closing: &str) -> std::path::PathBuf {
    let path = sandbox.path("long.jsonl");
    let mut file = File::create(&path).unwrap();
    io::copy(&mut opening.as_bytes().chain(io::repeat(b'x').take(limits::LINE_BYTES)), &mut file).unwrap();
    write!(file, "{closing}\n{}", claude()).unwrap();
    path
}

#[test]
fn progress_records_of_any_length_are_skipped() {
    let sandbox = Sandbox::new();
    let expected = outline(&sandbox.write("log", claude()));
    for (opening, closing) in [(r#"{"type":"progress","data":""#, r#""}"#), (r#"{"data":""#, r#"","type":"progress"}"#)]
    {
        assert_eq!(outline(&with_long_line(&sandbox, opening, closing)), expected);
    }
}

#[test]
fn evidence_past_the_line_limit_is_refused_rather_than_dropped() {
    let sandbox = Sandbox::new();
    let path = with_long_line(&sandbox, r#"{"type":"user","message":{"content":""#, r#""}}"#);
    let run = sandbox.run(&["check", path.to_str().unwrap()], "");
    assert_eq!(run.code, Some(2));
    assert!(run.stderr.contains("line 1 is longer than the limit of 128 MiB"), "{run:?}");
}

/// `MUTATIONS=1000000 cargo test --release --test cli mutated` runs it for longer.
#[test]
fn mutated_transcripts_never_panic_and_keep_their_turns_in_order() {
    const PIECES: [&str; 16] = [
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "\n",
        "\\n",
        "null",
        "\\ud83d",
        "é",
        "<",
        ">",
        "</",
        "99999999999999999999",
        "*** ",
        "\\t",
    ];
    let logs = [claude(), codex(), copilot(), gemini(), pi()].map(|log| log.chars().collect::<Vec<_>>());
    let mut readable = 0;
    let rounds = std::env::var("MUTATIONS").map_or(2_000, |count| count.parse().unwrap());
    for seed in 0..rounds {
        let mut random = StdRng::seed_from_u64(seed);
        let mut log = logs.choose(&mut random).unwrap().clone();
        for _ in 0..random.random_range(1..6) {
            let donor = logs.choose(&mut random).unwrap();
            let (at, from) = (random.random_range(0..=log.len()), random.random_range(0..donor.len()));
            let length = 1 << random.random_range(0..10);
            let insert: Vec<_> = match random.random_range(0..3) {
                0 => Vec::new(),
                1 => PIECES.choose(&mut random).unwrap().chars().collect(),
                _ => donor.iter().skip(from).take(length).copied().collect(),
            };
            log.splice(at..log.len().min(at + length * random.random_range(0..2)), insert);
        }
        let read = std::panic::catch_unwind(|| agents::read_text(&String::from_iter(&log)));
        if let Ok(transcript) = read.unwrap_or_else(|_| panic!("seed {seed}")) {
            let session = &transcript.session;
            assert!(session.events.iter().map(|event| event.turn).chain([session.turn]).is_sorted(), "seed {seed}");
            readable += 1;
        }
    }
    assert!(readable > rounds * 9 / 10, "only {readable} could be read");
}
