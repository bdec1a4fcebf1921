//! `install` and `uninstall` change our entry in an agent's settings, and nothing else.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{FileTypeExt, PermissionsExt, symlink},
    process::Stdio,
    thread,
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    sandbox::{Run, Sandbox},
    server::{JEV_KEY, Reply, Server, every_claim},
    transcript::Transcript,
};

pub(crate) const SETTINGS: &str = ".claude/settings.json";
const OTHERS: &str = "{\n\t\"model\": \"opus\",  \"n\": 1.50,\n\t\"hooks\": {\n\t\t\"PreToolUse\": [],\n\t\t\"Stop\": [\n\t\t\t{ \"hooks\": [ {\"type\": \"command\", \"command\": \"say \\u00e9\"} ] }\n\t\t]\n\t}\n}";

#[track_caller]
pub(crate) fn succeed(sandbox: &Sandbox, args: &[&str]) -> Run {
    let run = sandbox.run(args, "");
    assert_eq!(run.code, Some(0), "{run:?}");
    run
}

pub(crate) fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

pub(crate) fn settings(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(text(sandbox, name).trim_start_matches('\u{feff}')).unwrap()
}

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777
}

fn our_command(flags: &str) -> String {
    let binary = fs::canonicalize(env!("CARGO_BIN_EXE_clear-head")).unwrap();
    format!("{} hook{flags}", shlex::try_quote(binary.to_str().unwrap()).unwrap())
}

fn our_group() -> Value {
    json!({"hooks": [{"type": "command", "command": our_command(""), "timeout": 60}]})
}

#[test]
fn installing_twice_and_uninstalling_leaves_the_file_as_it_was() {
    let crlf = format!("\u{feff}{}\r\n", OTHERS.replace('\n', "\r\n"));
    for original in [
        OTHERS,
        &crlf,
        "{}",
        "{ }\n",
        "",
        "\n",
        r#"{"hooks":{}}"#,
        "{\n  \"hooks\": {\n    \"Stop\": [\n    ]\n  }\n}\n",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, original);
        succeed(&sandbox, &["install"]);
        let installed = text(&sandbox, SETTINGS);
        assert_eq!(settings(&sandbox, SETTINGS)["hooks"]["Stop"].as_array().unwrap().last(), Some(&our_group()));
        assert!(succeed(&sandbox, &["install"]).stdout.contains("already registered"));
        assert_eq!(text(&sandbox, SETTINGS), installed);
        assert_eq!(text(&sandbox, ".claude/settings.json.clear-head.bak"), original);
        for _ in 0..2 {
            succeed(&sandbox, &["uninstall"]);
            assert_eq!(text(&sandbox, SETTINGS), original);
        }
    }
}

#[test]
fn a_new_entry_follows_the_files_style() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, "{\n    \"model\": \"opus\"\n}\n");
    succeed(&sandbox, &["install"]);
    let two_spaces = format!("{:#}\n", json!({"model": "opus", "hooks": {"Stop": [our_group()]}}));
    let doubled = |line: &str| " ".repeat(line.len() - line.trim_start().len()) + line + "\n";
    assert_eq!(text(&sandbox, SETTINGS), two_spaces.lines().map(doubled).collect::<String>());
}

#[test]
fn what_the_user_changed_since_installing_stays() {
    let sandbox = Sandbox::new();
    succeed(&sandbox, &["install"]);
    let (mut edited, theirs) =
        (settings(&sandbox, SETTINGS), json!({"type": "command", "command": "echo clear-head hook"}));
    edited["theme"] = "dark".into();
    edited["hooks"]["Stop"][0]["hooks"][0]["statusMessage"] = "Checking".into();
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    sandbox.write(SETTINGS, format!("{edited:#}"));
    succeed(&sandbox, &["install"]);
    assert_eq!(settings(&sandbox, SETTINGS), edited);
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(settings(&sandbox, SETTINGS), json!({"hooks": {"Stop": [{"hooks": [theirs]}]}, "theme": "dark"}));
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (broken, cause) in [
        (&b"{\n  \"a\": 1\n  \"b\": 2\n}"[..], "line 2"),
        (b"{\n  \"a\": 1,\n  \"b\": 2,\n}", "line 3"),
        (b"{\n\n\n  // mine\n}", "line 4"),
        (b"[]", "line 1"),
        (b"{\n\"hooks\": []}", "line 2: `hooks` must be an object"),
        (b"{\"hooks\": {\n\"Stop\": {}}}", "line 2: `Stop` must be a list"),
        (&utf16, "not UTF-8"),
    ] {
        let sandbox = Sandbox::new();
        let path = sandbox.write(SETTINGS, broken);
        for command in ["install", "uninstall"] {
            let run = sandbox.run(&[command], "");
            assert!(run.code == Some(2) && run.stderr.contains(cause) && run.stderr.contains(SETTINGS), "{run:?}");
        }
        assert_eq!(fs::read(path).unwrap(), broken);
        assert!(!sandbox.path("home/.env").exists());
    }
}

#[test]
fn a_symbolic_link_survives_and_its_target_keeps_its_mode() {
    let sandbox = Sandbox::new();
    fs::set_permissions(sandbox.write("dotfiles/claude.json", OTHERS), Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(sandbox.path(".claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();
    succeed(&sandbox, &["install"]);
    assert_eq!(settings(&sandbox, "dotfiles/claude.json")["hooks"]["Stop"][1], our_group());
    succeed(&sandbox, &["uninstall"]);
    assert!(sandbox.path(SETTINGS).is_symlink());
    assert_eq!((text(&sandbox, SETTINGS).as_str(), mode(&sandbox, SETTINGS)), (OTHERS, 0o640));
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let sandbox = Sandbox::new();
    fs::set_permissions(sandbox.write(SETTINGS, OTHERS), Permissions::from_mode(0o444)).unwrap();
    assert!(sandbox.run(&["install"], "").stderr.contains("read-only"));
    assert_eq!(text(&sandbox, SETTINGS), OTHERS);
}

#[test]
fn a_link_to_something_other_than_a_file_is_neither_read_nor_replaced() {
    let sandbox = Sandbox::new();
    Transcript::with_failing_tests().say("All tests pass.").save(&sandbox);
    sandbox.shell("mkfifo pipe && mkdir .claude && ln -s ../pipe .claude/settings.json && ln -s pipe page.html", "");
    for args in [&["install"][..], &["uninstall"], &["audit", "project", "--html", "page.html"]] {
        let run = sandbox.run(args, "");
        assert!(run.code == Some(2) && run.stderr.contains("not a regular file"), "{run:?}");
    }
    assert!(fs::metadata(sandbox.path("pipe")).unwrap().file_type().is_fifo());
}

#[test]
fn a_kill_at_any_point_leaves_a_whole_file_and_can_be_undone() {
    const KILLS: u32 = 20;
    let (sandbox, started) = (Sandbox::new(), Instant::now());
    sandbox.write(SETTINGS, OTHERS);
    succeed(&sandbox, &["install"]);
    let (installed, whole_run) = (text(&sandbox, SETTINGS), started.elapsed());
    for step in 0..KILLS {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, OTHERS);
        let mut child = sandbox.command(&["install"]).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        // The writes come early in a run.
        thread::sleep(whole_run * step * step / (KILLS * KILLS));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!([OTHERS, &installed].contains(&text(&sandbox, SETTINGS).as_str()));
        succeed(&sandbox, &["uninstall"]);
        assert_eq!(text(&sandbox, SETTINGS), OTHERS);
    }
}

#[test]
fn the_registered_command_runs_from_an_awkward_folder() {
    let sandbox = Sandbox::new();
    let config = sandbox.path("my config");
    let sandbox = sandbox.env("CLAUDE_CONFIG_DIR", config);
    succeed(&sandbox, &["install", "--dir=it's my $bin"]);
    assert!(sandbox.path("it's my $bin/clear-head").is_file() && !sandbox.path(SETTINGS).exists());
    let registered = settings(&sandbox, "my config/settings.json");
    let command = registered["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let session = Transcript::new("Test it.").failed_bash("cargo test", 101, "test result: FAILED. 3 passed; 1 failed");
    let payload = session.stop_payload(&sandbox, "All 4 tests pass.").to_string();
    assert_eq!(sandbox.shell(command, payload).json()["decision"], "block");

    succeed(&sandbox, &["install"]);
    assert_eq!(settings(&sandbox, "my config/settings.json")["hooks"]["Stop"], json!([our_group()]));
}

#[test]
fn each_agent_gets_its_own_format_and_no_file_is_left_behind() {
    let copilot =
        json!({"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": our_command(""), "timeoutSec": 60}]}});
    let gemini = json!({"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": our_command(""), "timeout": 60_000}]}]}});
    let stop = json!({"hooks": {"Stop": [our_group()]}});
    for (flags, file, expected) in [
        (&["--project"][..], SETTINGS, &stop),
        (&["--agent=codex"], "user/.codex/hooks.json", &stop),
        (&["--agent=copilot"], "user/.copilot/hooks/clear-head.json", &copilot),
        (&["--agent=copilot", "--project"], ".github/hooks/clear-head.json", &copilot),
        (&["--agent", "Gemini"], "user/.gemini/settings.json", &gemini),
    ] {
        let sandbox = Sandbox::new();
        let home = sandbox.path("user");
        let sandbox = sandbox.env("HOME", home);
        for _ in 0..2 {
            succeed(&sandbox, &[&["install"], flags].concat());
        }
        assert_eq!(&settings(&sandbox, file), expected);
        succeed(&sandbox, &[&["uninstall"], flags].concat());
        assert!(!sandbox.path(file).exists());
    }
}

#[test]
fn pi_gets_the_extension_with_the_binarys_path() {
    let (sandbox, file) = (Sandbox::new(), ".pi/agent/extensions/clear-head.ts");
    succeed(&sandbox, &["install", "--agent=pi"]);
    let binary = fs::canonicalize(env!("CARGO_BIN_EXE_clear-head")).unwrap();
    assert!(text(&sandbox, file).contains(&format!("const BINARY = {};", json!(binary))));
    succeed(&sandbox, &["uninstall", "--agent=pi"]);
    assert!(!sandbox.path(file).exists());

    sandbox.write(file, "// mine");
    assert_eq!(sandbox.run(&["install", "--agent=pi"], "").code, Some(2));
    assert_eq!(text(&sandbox, file), "// mine");
}

#[test]
fn background_and_subagent_entries_stay_until_undone() {
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, OTHERS);
    succeed(&sandbox, &["install", "--background", "--subagents"]);
    succeed(&sandbox, &["install"]);
    let hooks = &settings(&sandbox, SETTINGS)["hooks"];
    let rules = json!([{"type": "command", "command": our_command(" --rules-only"), "timeout": 60}]);
    let model =
        json!([{"type": "command", "command": our_command(" --background"), "timeout": 330, "asyncRewake": true}]);
    assert_eq!(
        [&hooks["Stop"][1]["hooks"], &hooks["Stop"][2]["hooks"], &hooks["SubagentStop"][0]["hooks"]],
        [&rules, &model, &rules]
    );

    succeed(&sandbox, &["install", "--foreground", "--no-subagents"]);
    let hooks = &settings(&sandbox, SETTINGS)["hooks"];
    assert_eq!((&hooks["Stop"].as_array().unwrap()[1..], hooks.get("SubagentStop")), (&[our_group()][..], None));
    succeed(&sandbox, &["uninstall"]);
    assert_eq!(text(&sandbox, SETTINGS), OTHERS);
    assert_eq!(sandbox.run(&["install", "--background", "--agent=codex"], "").code, Some(2));
}

#[test]
fn with_nobody_to_ask_the_rules_are_chosen_and_the_example_is_checked() {
    let sandbox = Sandbox::new().env("TYPESAFE_API_KEY", JEV_KEY);
    assert!(succeed(&sandbox, &["install"]).stdout.contains("All 14 tests pass."));
    assert_eq!(text(&sandbox, "home/.env"), "VERIFIER_BACKEND=rules\n");
}

#[test]
fn a_key_is_verified_saved_privately_and_kept() {
    let server = Server::answering(every_claim("supported"));
    for (in_environment, typed) in [(JEV_KEY, String::new()), ("", format!(" {JEV_KEY}\r\n"))] {
        let (sandbox, earlier) = (Sandbox::new().env("TYPESAFE_BASE_URL", server.url()), server.calls().len());
        sandbox.write("home/.env", "# mine\nJEV_CONTRA=0.9");
        let sandbox = sandbox.env("TYPESAFE_API_KEY", in_environment);
        let run = sandbox.run(&["install", "--jev"], typed);
        assert!(run.code == Some(0) && !format!("{run:?}").contains(JEV_KEY), "{run:?}");
        assert_eq!(server.calls()[earlier].header("authorization").unwrap(), format!("Bearer {JEV_KEY}"));

        let sandbox = sandbox.env("TYPESAFE_API_KEY", "");
        assert!(succeed(&sandbox, &["install"]).stdout.contains("Backend: jev"));
        let saved = format!(
            "# mine\nJEV_CONTRA=0.9\nTYPESAFE_API_KEY={JEV_KEY}\nTYPESAFE_BASE_URL={}\nVERIFIER_BACKEND=jev\n",
            server.url()
        );
        assert_eq!((text(&sandbox, "home/.env"), mode(&sandbox, "home/.env")), (saved, 0o600));
    }
}

#[test]
fn without_a_working_key_nothing_is_installed() {
    let server = Server::scripted(|_| Reply::json(401, &json!({"detail": {"error_type": "authentication_error"}})));
    for (key, cause) in [(JEV_KEY, "HTTP 401"), ("", "no key was given")] {
        let sandbox = Sandbox::new().env("TYPESAFE_BASE_URL", server.url()).env("TYPESAFE_API_KEY", key);
        let run = sandbox.run(&["install", "--jev", "--dir=bin"], "");
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
        assert!([SETTINGS, "home/.env", "bin"].iter().all(|name| !sandbox.path(name).exists()));
    }
}

#[test]
fn the_python_hook_is_replaced_and_its_settings_imported() {
    let server = Server::answering(every_claim("supported"));
    let key_only = format!("TYPESAFE_API_KEY={JEV_KEY}\r\n");
    for (python_env, backend) in [
        (key_only.clone(), "jev"),
        (key_only + "VERIFIER_BACKEND=kev\nKEV_PORT=8009\nKEV_URL=http://127.0.0.1:1\n", "kev"),
    ] {
        let sandbox = Sandbox::new().env("TYPESAFE_BASE_URL", server.url());
        let script = sandbox.write("my hooks/.env", &python_env).with_file_name("stop_verify.py");
        let python = json!({"type": "command", "command": format!("JEV_FIRM=0.8 python3 \"{}\"", script.display()), "timeout": 60});
        let theirs = json!({"type": "command", "command": "say done"});
        sandbox.write(
            SETTINGS,
            json!({"hooks": {"Stop": [{"hooks": [python]}, {"hooks": [python, theirs]}]}}).to_string(),
        );

        succeed(&sandbox, &["install"]);
        assert_eq!(settings(&sandbox, SETTINGS)["hooks"]["Stop"], json!([{"hooks": [theirs]}, our_group()]));
        let saved = text(&sandbox, "home/.env");
        for line in
            [format!("TYPESAFE_API_KEY={JEV_KEY}"), format!("VERIFIER_BACKEND={backend}"), "JEV_FIRM=0.8".into()]
        {
            assert!(saved.lines().any(|found| found == line), "{saved}");
        }
        assert!(!saved.contains("KEV_"), "{saved}");
        assert_eq!(text(&sandbox, "my hooks/.env"), python_env);
    }
}

#[test]
fn a_model_that_cannot_be_downloaded_leaves_a_working_hook() {
    let sandbox = Sandbox::new();
    let run = succeed(&sandbox, &["install", "--kev"]);
    assert!(run.stdout.contains("could not be downloaded") && run.stdout.contains("All 14 tests pass."), "{run:?}");
    assert_eq!(settings(&sandbox, SETTINGS)["hooks"]["Stop"], json!([our_group()]));
    assert_eq!(text(&sandbox, "home/.env"), "VERIFIER_BACKEND=kev\n");
}

#[test]
fn the_weights_go_only_on_request() {
    let sandbox = Sandbox::new().with_tiny_kev();
    succeed(&sandbox, &["install"]);
    assert!(succeed(&sandbox, &["doctor"]).stdout.contains("self-test"));
    assert!(succeed(&sandbox, &["uninstall"]).stdout.contains("--remove-weights"));
    assert!(succeed(&sandbox, &["uninstall", "--remove-weights"]).stdout.contains("Removed the weights"));
    assert!(sandbox.run(&["doctor"], "").stdout.contains("fix: clear-head pull"));
    assert!(sandbox.path("home/.env").exists() && crate::sandbox::tiny_checkpoint().join("kev/head.pt").exists());
}
