//! `doctor` names each failure with its fix.

use serde_json::{Value, json};

use crate::{
    install::{SETTINGS, settings, succeed},
    sandbox::Sandbox,
    server::{JEV_KEY, Reply, Server, every_claim},
};

fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    succeed(&sandbox, &["install"]);
    sandbox
}

#[track_caller]
fn assert_diagnosis(sandbox: &Sandbox, cause: &str, fix: &str) {
    let run = sandbox.run(&["doctor"], "");
    let lines: Vec<_> = run.stdout.lines().collect();
    let named = |pair: &[&str]| pair[0].starts_with("FAIL") && pair[0].contains(cause) && pair[1].contains(fix);
    assert!(run.code == Some(1) && lines.windows(2).any(named), "{cause}: {}", run.stdout);
}

#[test]
fn a_healthy_installation_passes_without_showing_the_key() {
    let server = Server::answering(every_claim("supported"));
    let report = succeed(&installed().with_jev_at(&server), &["doctor"]).stdout;
    assert!(report.contains("jev (VERIFIER_BACKEND in the environment)") && report.contains("loopback at"), "{report}");
    assert_eq!(report.matches(SETTINGS).count(), 1, "{report}");
    assert!(!report.contains(JEV_KEY));
}

#[test]
fn whatever_keeps_the_hook_from_running_is_found() {
    assert_diagnosis(&Sandbox::new(), "not registered", "clear-head install");
    assert_diagnosis(&installed().env("JEV_HOOK", "off"), "JEV_HOOK", "unset");
    assert_diagnosis(&installed().env("CLEAR_HEAD_DEADLINE", "90"), "gives up after 60 s", "clear-head install");

    let with_handler = |handler: Value| json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string();
    let conditional =
        json!({"command": settings(&installed(), SETTINGS)["hooks"]["Stop"][0]["hooks"][0]["command"], "if": "Bash"});
    for (local, cause, fix) in [
        (with_handler(json!({"command": "/gone/clear-head hook"})), "/gone/clear-head is missing", "install"),
        (with_handler(conditional), "never runs", "install"),
        (with_handler(json!({"command": "python3 ~/jev/stop_verify.py"})), "Python hook", "install"),
        (json!({"disableAllHooks": true}).to_string(), "disableAllHooks", "remove"),
        (json!({"enabledPlugins": {"clear-head@clear-head": true}}).to_string(), "checked twice", "uninstall"),
        ("{\n,".into(), "line 2", "correct"),
    ] {
        let sandbox = installed();
        sandbox.write(".claude/settings.local.json", local);
        assert_diagnosis(&sandbox, cause, fix);
    }
}

#[test]
fn a_log_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let sandbox = installed();
    sandbox.write("home/log.jsonl/inside", "");
    assert_diagnosis(&sandbox, "log.jsonl", "delete it");
}

#[test]
fn whatever_keeps_the_judge_from_answering_is_found() {
    let server = Server::scripted(|_| Reply::json(401, &json!({"detail": "no"})));
    assert_diagnosis(&installed().env("JEV_CONTRA", "high"), "JEV_CONTRA", "correct");
    assert_diagnosis(&installed().env("VERIFIER_BACKEND", "jev"), "TYPESAFE_API_KEY is not set", "install --jev");
    assert_diagnosis(&installed().with_jev_at(&server), "HTTP 401", "install --jev");
    assert_diagnosis(&installed().with_kev_at(&server), "KEV_API_KEY", "KEV_URL");
    assert_diagnosis(&installed().with_tiny_kev(), "model", "clear-head pull");

    let sandbox = Sandbox::new();
    sandbox.write("home", "a file where the folder should be");
    assert_diagnosis(&sandbox, "cannot write", "CLEAR_HEAD_HOME");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = succeed(&Sandbox::new(), &["completions", shell]).stdout;
        assert!(script.contains("doctor") && script.contains("remove-weights"), "{shell}");
    }
}
