use std::{fmt::Write, process::Command};

use serde_json::{Value, json};

use crate::{
    sandbox::Sandbox,
    server::{Reply, Server},
};

/// Says yes unless the text has a `dbg!`, and refuses a text of more than `window` bytes.
fn judge(window: usize) -> Server {
    Server::scripted(move |call| {
        let state = call.body["state"].as_str().unwrap();
        if state.len() > window {
            return Reply::json(422, &json!({"detail": "the state is too long"}));
        }
        Reply::json(200, &call.response(|_, _, _| ("true", if state.contains("dbg!") { 0.1 } else { 0.9 })))
    })
}

fn shown_to(judge: &Server) -> String {
    judge.calls().iter().map(|call| call.body["state"].as_str().unwrap().to_owned()).collect()
}

fn git(sandbox: &Sandbox, args: &str) {
    let mut git = Command::new("git");
    git.current_dir(sandbox.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let output =
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn repository(judge: &Server) -> Sandbox {
    let sandbox = Sandbox::new().with_kev_at(judge);
    git(&sandbox, "init");
    sandbox.write(".git/info/exclude", "home/\n*.log\n");
    sandbox
}

fn numbered_lines(count: usize) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "let line_{number} = ();").unwrap();
        text
    })
}

#[test]
fn the_exit_code_follows_the_threshold() {
    let judge = judge(usize::MAX);
    let sandbox = Sandbox::new().with_kev_at(&judge);
    sandbox.write("bad.rs", "dbg!(x)");
    for (args, code) in [
        (&["gate", "no debugging"][..], 0),
        (&["gate", "-c", "no debugging", "-p", "0.9"], 0),
        (&["gate", "--criteria", "no debugging", "--min-prob", "0.91"], 1),
        (&["gate", "no debugging", "-f", "bad.rs"], 1),
        (&["gate", "no debugging", "-f", "bad.rs", "--fail-open"], 1),
        (&["gate", "no debugging", "-f", "missing.rs"], 2),
        (&["gate", "no debugging", "-p", "70"], 2),
        (&["gate", "no debugging", "--jsno"], 2),
        (&["gate", " "], 2),
        (&["gate"], 2),
    ] {
        assert_eq!(sandbox.run(args, "fn main() {}").code, Some(code), "{args:?}");
    }
    let mut result = sandbox.run(&["gate", "no debugging", "--json", "-m", "kev-9b"], "fn main() {}").json();
    assert!(result["elapsedMs"].take().is_u64());
    assert_eq!(
        result,
        json!({"passed": true, "probability": 0.9, "criteria": "no debugging", "threshold": 0.7, "elapsedMs": null,
               "parts": 1, "weakestPart": null, "unread": []})
    );
    assert_eq!(judge.calls().last().unwrap().body["model"], "kev-9b");
}

#[test]
fn the_judge_reads_the_same_text_however_it_was_saved() {
    let judge = judge(usize::MAX);
    let sandbox = Sandbox::new().with_kev_at(&judge);
    for text in ["a\nb", "\u{feff}a\r\nb\r\n", "a\rb\r", "a\nb\n\n \n"] {
        sandbox.run(&["gate", "tidy"], text);
    }
    assert_eq!(shown_to(&judge), "a\nb".repeat(4));
}

#[test]
fn failing_open_passes_without_a_probability() {
    let sandbox = Sandbox::new();
    for (args, code) in [(&["gate", "tidy", "--json"][..], 2), (&["gate", "tidy", "--json", "--fail-open"], 0)] {
        let run = sandbox.run(args, "text");
        assert_eq!(
            (run.code, &run.json()["passed"], &run.json()["probability"]),
            (Some(code), &json!(code == 0), &Value::Null)
        );
        assert!(run.stderr.contains("VERIFIER_BACKEND") && run.json()["error"].is_string(), "{run:?}");
    }
}

#[test]
fn a_git_failure_or_an_empty_input_is_never_judged() {
    let judge = judge(usize::MAX);
    let damaged = repository(&judge);
    damaged.write(".git/index", "not an index");
    for (sandbox, args, cause) in [
        (Sandbox::new().with_kev_at(&judge), &["gate", "tidy", "-d"][..], "not a git repository"),
        (damaged, &["gate", "tidy", "-d"], "`git diff` failed"),
        (repository(&judge), &["gate", "tidy", "-d"], "no uncommitted changes"),
        (repository(&judge), &["gate", "tidy"], "the input is empty"),
    ] {
        let run = sandbox.run(args, "\n");
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
    }
    assert!(judge.calls().is_empty());
}

#[test]
fn the_diff_holds_every_kind_of_change_from_any_folder() {
    let judge = judge(usize::MAX);
    let sandbox = repository(&judge);
    for name in ["edited", "undone", "deleted", "sub/kept"] {
        sandbox.write(name, format!("old {name}\n"));
    }
    git(&sandbox, "add .");
    git(&sandbox, "commit -m start");
    git(&sandbox, "config color.ui always");
    git(&sandbox, "config diff.relative true");
    git(&sandbox, "rm deleted");
    sandbox.write("undone", "only staged\n");
    git(&sandbox, "add undone");
    sandbox.write("undone", "old undone\n");
    sandbox.write("edited", "edited text\n");
    sandbox.write("new/ü name.txt", "untracked text");
    sandbox.write("wide.txt", "\u{feff}wide text\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.write("logo.png", b"\x89PNG\0\0");
    sandbox.write("build.log", "ignored text");
    #[cfg(unix)]
    std::os::unix::fs::symlink("build.log", sandbox.path("link")).unwrap();

    let output =
        sandbox.command(&["gate", "tidy", "--diff", "--json"]).current_dir(sandbox.path("sub")).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["unread"], json!(["logo.png"]), "{output:?}");
    let diff = shown_to(&judge);
    for line in
        ["+edited text", "-old deleted", "+only staged", "+++ b/new/ü name.txt", "+untracked text", "+wide text"]
    {
        assert!(diff.lines().any(|shown| shown == line), "{line} is not in {diff}");
    }
    assert!(!diff.contains("ignored text"), "{diff}");
}

#[test]
fn the_diff_works_before_the_first_commit() {
    let sandbox = repository(&judge(usize::MAX));
    sandbox.write("main.rs", "dbg!(x)\n");
    git(&sandbox, "add .");
    assert_eq!(sandbox.run(&["gate", "no debugging", "-d"], "").code, Some(1));
}

#[test]
fn a_long_diff_is_read_to_its_end() {
    let judge = judge(5000);
    let sandbox = repository(&judge);
    let lines = numbered_lines(3000);
    sandbox.write("long.rs", &lines);
    assert_eq!(sandbox.run(&["gate", "no debugging", "-d"], "").code, Some(0));
    let states = judge.calls().into_iter().map(|call| call.body["state"].as_str().unwrap().to_owned());
    let accepted: Vec<String> = states.filter(|state| state.len() <= 5000).collect();
    assert!(accepted.iter().all(|part| part.starts_with("diff --git a/long.rs")));
    let mut read: Vec<_> =
        accepted.iter().flat_map(|part| part.lines()).filter(|line| line.starts_with("+let")).collect();
    read.sort_unstable();
    read.dedup();
    assert_eq!(read.len(), 3000);

    sandbox.write("long.rs", lines + "dbg!(x)");
    let run = sandbox.run(&["gate", "no debugging", "-d"], "");
    assert!(run.code == Some(1) && run.stdout.contains("the weakest starts at diff --git a/long.rs"), "{run:?}");
}

#[test]
fn some_part_must_meet_the_criterion() {
    let judge = Server::answering(|id, _, state| {
        ("true", if id == "gate_passed" && !state.as_str().unwrap().contains("#[test]") { 0.1 } else { 0.9 })
    });
    let sandbox = Sandbox::new().with_kev_at(&judge);
    assert_eq!(sandbox.run(&["gate", "adds a test"], numbered_lines(3000) + "#[test]").code, Some(0));
    assert_eq!(sandbox.run(&["gate", "adds a test"], numbered_lines(3000)).code, Some(1));
}

#[test]
fn a_part_that_cannot_be_judged_is_an_error() {
    let judge = judge(0);
    let run = Sandbox::new().with_kev_at(&judge).run(&["gate", "tidy"], numbered_lines(3000));
    assert!(run.code == Some(2) && run.stderr.contains("422"), "{run:?}");
    assert!(judge.calls().len() < 30, "{} requests", judge.calls().len());
}

#[test]
fn secrets_in_a_diff_do_not_reach_a_remote_judge() {
    let judge = judge(usize::MAX);
    let sandbox = repository(&judge);
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(400);
    sandbox.write("key.pem", format!("-----BEGIN {0}-----\n{body}-----END {0}-----\n", "PRIVATE KEY"));
    sandbox.write(".env", "DB_PASSWORD=plum7-otter\nUPSTREAM=q8Zr41mXv0Lp\n");
    assert_eq!(sandbox.run(&["gate", "tidy", "-d"], "").code, Some(0));
    assert_eq!(sandbox.run(&["gate", "tidy", "-f", ".env"], "").code, Some(0));
    let sent = shown_to(&judge);
    for secret in ["MIIEvQ", "plum7", "q8Zr41"] {
        assert!(!sent.contains(secret), "{secret} was sent");
    }
}
