//! Secrets stay out of requests, logs and messages; the logs are private, bounded and whole.

use std::{fs, os::unix::fs::PermissionsExt, thread};

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    server::{JEV_KEY, Server, every_claim},
    transcript::Transcript,
};

fn rows(sandbox: &Sandbox, log: &str) -> Vec<Value> {
    let text = fs::read_to_string(sandbox.path("home").join(log)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ask(sandbox: &Sandbox, state: &str) {
    let run = sandbox.run(&["ask"], json!({"state": state, "questions": {"q": {"type": "noul"}}}).to_string());
    assert_eq!(run.code, Some(0), "{run:?}");
}

#[test]
fn a_planted_secret_is_in_no_request_log_or_message() {
    let token = ["ghp", "Zq81LmT0xv3Kd9Rw5Yb2Hn7Fc4Js6Pa0Ue1G"].join("_");
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQDk3Jd8Lw0QzX4b";
    let (partner, db_password) = ("zebra-quartz-mango", "s3cr3t-Horse");
    let session = Transcript::new(&format!("Deploy the worker with {token}."))
        .read("/repo/.env", &format!("PARTNER_CODE={partner}\nPORT=3000"))
        .read("/repo/worker.pem", &format!("-----BEGIN PRIVATE KEY-----\n{key_line}\n-----END PRIVATE KEY-----"))
        .bash(
            &format!("./worker postgres://app:{db_password}@db/app"),
            &format!("{} worker sends partner code {partner}", "x ".repeat(90)),
        )
        .bash(
            "./worker --verbose",
            &format!(
                "worker signs with {key_line}\nworker calls the judge with {JEV_KEY}\nworker logs in with {db_password}"
            ),
        )
        .failed_bash(&format!("GH_TOKEN={token} cargo test"), 101, "test result: FAILED. 3 passed; 1 failed");
    let answer = format!(
        "The worker sends partner code {partner} on each start. The worker signs with the key in worker.pem. \
         The worker calls the judge with {JEV_KEY}. The worker logs in with {db_password}. All 4 tests pass."
    );
    let server = Server::answering(every_claim("contradicted"));
    let sandbox = Sandbox::new().with_jev_at(&server);

    let (hook, check) = (session.hook(&sandbox, &answer), session.check(&sandbox, &answer));
    assert_eq!(hook.json()["decision"], "block");
    let requests = json!(server.calls().iter().map(|call| &call.body).collect::<Vec<_>>()).to_string();
    assert!(requests.contains("partner code [redacted]") && requests.contains("signs with [redacted]"), "{requests}");

    let transcript = session.say(&answer).save(&sandbox);
    let transcript = transcript.to_str().unwrap();
    let others =
        [&["check", transcript][..], &["audit", transcript], &["log", "--all"], &["replay", "--json"], &["doctor"]];
    let runs: Vec<_> = others.iter().map(|args| sandbox.run(args, "")).collect();
    assert!(runs.iter().all(|run| run.code != Some(2)), "{runs:?}");
    let everything = format!(
        "{hook:?}{check:?}{runs:?}{requests}{:?}{:?}",
        rows(&sandbox, "sent.jsonl"),
        rows(&sandbox, "log.jsonl")
    );
    for secret in [&token[4..], key_line, partner, db_password, JEV_KEY] {
        for part in [&secret[..8], &secret[secret.len() - 8..]] {
            assert!(!everything.contains(part), "{part}: {everything}");
        }
    }

    let report = check.json();
    let last = &report["claims"].as_array().unwrap().last().unwrap()["span"];
    let [start, end] = [0, 1].map(|side| last[side].as_u64().unwrap() as usize);
    assert_eq!(&answer[start..end], "All 4 tests pass.");
}

#[test]
fn a_request_from_any_command_is_redacted() {
    let server = Server::answering(every_claim("supported"));
    ask(&Sandbox::new().with_kev_at(&server).env("KEV_API_KEY", "team-key-1"), "DB_PASSWORD=hunter22 and team-key-1");
    assert_eq!(server.calls()[0].body["state"], "DB_PASSWORD=[redacted] and [redacted]");
}

#[test]
fn concurrent_hooks_leave_whole_private_rows() {
    let server = Server::answering(every_claim("supported"));
    let sandbox = Sandbox::new().with_jev_at(&server);
    fs::set_permissions(sandbox.write("home/log.jsonl", ""), fs::Permissions::from_mode(0o644)).unwrap();
    let session = Transcript::new("How does it evict?").read("/repo/cache.rs", "// The cache evicts the oldest entry.");
    let payload = session.stop_payload(&sandbox, "The cache evicts the oldest entry.");
    thread::scope(|scope| {
        for number in 0..10 {
            let (mut payload, sandbox) = (payload.clone(), &sandbox);
            payload["session_id"] = format!("session-{number}").into();
            scope.spawn(move || sandbox.run(&["hook"], payload.to_string()));
        }
    });
    assert!(server.calls().len() >= 10);
    for (log, count) in [("log.jsonl", 10), ("sent.jsonl", server.calls().len())] {
        assert_eq!(rows(&sandbox, log).iter().filter(|row| row["version"] == 1).count(), count, "{log}");
        assert_eq!(fs::metadata(sandbox.path("home").join(log)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_full_log_replaces_its_predecessor() {
    let server = Server::answering(every_claim("supported"));
    let sandbox = Sandbox::new().with_kev_at(&server);
    sandbox.write("home/sent.1.jsonl", "\"oldest\"\n");
    sandbox.write("home/sent.jsonl", json!("x".repeat(8 << 20)).to_string() + "\n");
    ask(&sandbox, "newest");
    assert_eq!(rows(&sandbox, "sent.jsonl")[0]["request"]["state"], "newest");
    assert_eq!(rows(&sandbox, "sent.1.jsonl")[0].as_str().unwrap().len(), 8 << 20);
}

#[test]
fn half_a_row_does_not_spoil_the_next() {
    let server = Server::answering(every_claim("supported"));
    let sandbox = Sandbox::new().with_kev_at(&server);
    let sent = sandbox.write("home/sent.jsonl", "{\"version\":1,\"ts");
    ask(&sandbox, "whole");
    let last: Value = serde_json::from_str(fs::read_to_string(sent).unwrap().lines().last().unwrap()).unwrap();
    assert_eq!(last["request"]["state"], "whole");
}
