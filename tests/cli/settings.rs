//! Variables in the environment and in `.env`, as people write them.

use std::fs;

use crate::{
    sandbox::{Run, Sandbox},
    server::{JEV_KEY, Server, every_claim},
    transcript::Transcript,
};

fn check(sandbox: &Sandbox) -> Run {
    let session = Transcript::new("How does it evict?").read("/repo/cache.rs", "// The cache evicts the oldest entry.");
    session.check(sandbox, "The cache evicts the newest entry.")
}

#[test]
fn an_env_file_reads_the_same_however_it_was_saved() {
    let server = Server::answering(every_claim("supported"));
    let url = server.url();
    let plain = format!("VERIFIER_BACKEND=kev\nKEV_URL={url}\nKEV_API_KEY=team-key-1\n");
    let variants = [
        plain.clone().into_bytes(),
        format!("# Mine\n{plain}").replace('\n', "\r").into_bytes(),
        plain.replace('\n', "\r\n").into_bytes(),
        plain.replace('\n', " \t\n\n").into_bytes(),
        format!("\u{feff}{}", plain.trim_end()).into_bytes(),
        format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("# It's mine\nexport VERIFIER_BACKEND=\"KEV\" # local\n  kev_url = '{url}/v1/'\nKEV_API_KEY=old\nKEV_API_KEY=team-key-1\nJEV_CONTRA=\n").into_bytes(),
        plain.replace(&format!("KEV_URL={url}"), &format!("KEV_PORT={}", url.rsplit(':').next().unwrap())).into_bytes(),
    ];
    for variant in variants {
        let (sandbox, earlier) = (Sandbox::new(), server.calls().len());
        sandbox.write("home/.env", &variant);
        assert_eq!(check(&sandbox).json()["claims"][0]["verdict"], "supported", "{}", variant.escape_ascii());
        let call = &server.calls()[earlier];
        assert_eq!((&*call.target, call.header("authorization")), ("POST /v1/systemone", Some("Bearer team-key-1")));
    }
}

#[test]
fn the_environment_wins_unless_it_is_empty() {
    for (value, backend) in [("Rules", "rules"), ("", "jev")] {
        let sandbox = Sandbox::new().env("VERIFIER_BACKEND", value);
        sandbox.write("home/.env", "VERIFIER_BACKEND=jev");
        assert_eq!(check(&sandbox).json()["backend"], backend);
    }
}

#[test]
fn neither_a_key_nor_the_projects_env_file_chooses_a_backend() {
    let sandbox = Sandbox::new().env("TYPESAFE_API_KEY", JEV_KEY);
    for name in [".env", "project/.env"] {
        sandbox.write(name, "VERIFIER_BACKEND=jev");
    }
    assert_eq!(check(&sandbox).json()["backend"], "rules");
}

#[test]
fn without_one_home_the_platforms_folders_are_used() {
    let sandbox = Sandbox::new().env("CLEAR_HEAD_HOME", "");
    sandbox.write(".config/clear-head/.env", "VERIFIER_BACKEND=jev");
    assert_eq!(check(&sandbox).json()["backend"], "jev");
    Transcript::new("Test it.").hook(&sandbox, "All tests pass.");
    assert!(fs::read_to_string(sandbox.path(".local/state/clear-head/log.jsonl")).unwrap().contains("All tests pass."));
}

#[test]
fn only_the_active_backends_thresholds_apply() {
    let server = Server::answering(every_claim("contradicted"));
    let blocked = |name| check(&Sandbox::new().with_kev_at(&server).env(name, "1")).json()["blocked"] == true;
    assert_eq!(["JEV_FIRM", "KEV_FIRM", "JEV_CONTRA"].map(blocked), [true, false, false]);
}

#[test]
fn a_bad_value_is_named_with_its_place_and_no_secret() {
    for (name, value) in [
        ("VERIFIER_BACKEND", "gpt"),
        ("VERIFIER_BACKEND", "hunter2-hunter2-hunter2"),
        ("JEV_CONTRA", "high"),
        ("JEV_THRESH", "70"),
        ("JEV_MUTABLE", "NaN"),
        ("JEV_STALE_TURNS", "-1"),
        ("CLEAR_HEAD_DEADLINE", "inf"),
        ("KEV_DEVICE", "tpu"),
        ("KEV_PRECISION", "int4"),
        ("KEV_URL", "localhost:8009"),
        ("KEV_URL", "http://me:hunter2@localhost"),
        ("TYPESAFE_API_KEY", "hunter2 x"),
    ] {
        let run = check(&Sandbox::new().env(name, value));
        assert_eq!(run.code, Some(2), "{name}");
        assert!(
            run.stderr.contains(&format!("{name} in the environment must be")) && !run.stderr.contains("hunter2"),
            "{run:?}"
        );
    }
}

#[test]
fn a_malformed_line_is_named_but_not_shown() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("home/.env", "\nTYPESAFE_API_KEY=\"hunter2\nVERIFIER_BACKEND=jev\n");
    let run = check(&sandbox);
    assert!(
        run.stderr.contains(&format!("line 2 of {}", path.display())) && !run.stderr.contains("hunter2"),
        "{run:?}"
    );
}

#[test]
fn the_off_switch_works_beside_broken_settings() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.env", "what is this\nJEV_HOOK=OFF\n");
    let run = Transcript::new("Test it.").hook(&sandbox, "All tests pass.");
    assert_eq!((run.code, run.stdout.as_str()), (Some(0), ""));
}
