//! `install.sh`, `uninstall.sh` and the plugin's hook, with stand-ins for the compiler.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use crate::{
    install::{SETTINGS, settings, text},
    sandbox::Sandbox,
    transcript::Transcript,
};

const BINARY: &str = env!("CARGO_BIN_EXE_clear-head");

/// The scripts in a folder of their own, and `tools/` first on the PATH.
fn checkout() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["install.sh", "uninstall.sh", "hooks/run.sh", "hooks/hooks.json"] {
        sandbox.write(&format!("the kit/{name}"), fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap());
    }
    let (path, no_cuda) = (format!("{}:/usr/bin:/bin", sandbox.path("tools").display()), sandbox.path("no-cuda"));
    let sandbox = sandbox.env("PATH", path).env("CUDA_HOME", no_cuda).env("BUILT", BINARY);
    let build = r#"echo "$*" >> "$HOME/builds"; case $* in *"$FAILING"*) exit 1;; esac
        mkdir -p target/release && ln -sf "$BUILT" target/release/clear-head"#;
    tool(&sandbox, "cargo", build);
    sandbox.env("FAILING", "nothing")
}

fn tool(sandbox: &Sandbox, name: &str, script: &str) {
    let path = sandbox.write(&format!("tools/{name}"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

/// The features of each build.
fn builds(sandbox: &Sandbox) -> Vec<String> {
    let features = |line: &str| line.split_once("--features ").map_or("", |(_, features)| features).to_owned();
    fs::read_to_string(sandbox.path("builds")).unwrap_or_default().lines().map(features).collect()
}

#[test]
fn a_binary_beside_the_script_is_installed_without_a_build() {
    let sandbox = checkout();
    symlink(BINARY, sandbox.path("the kit/clear-head")).unwrap();
    sandbox.write(SETTINGS, "{}\n");
    let run = sandbox.shell("sh 'the kit/install.sh' --rules --dir='my bin'", "");
    assert!(run.code == Some(0) && run.stdout.contains("All 14 tests pass."), "{run:?}");
    assert!(text(&sandbox, SETTINGS).contains("my bin/clear-head") && builds(&sandbox).is_empty());

    let run = sandbox.shell("sh 'the kit/uninstall.sh' --dir 'my bin' --agent claude", "");
    assert!(run.code == Some(0) && run.stdout.contains("The binary stays at my bin/clear-head"), "{run:?}");
    assert_eq!(text(&sandbox, SETTINGS), "{}\n");
}

#[test]
fn the_build_suits_the_machine() {
    for (machine, failing, expected) in [
        ("Darwin arm64", "nothing", &["metal"][..]),
        ("Linux x86_64", "nothing", &["cuda"]),
        ("Linux x86_64", "--features", &["cuda", ""]),
    ] {
        let sandbox = checkout().env("FAILING", failing);
        tool(&sandbox, "uname", &format!("echo {machine}"));
        tool(&sandbox, "nvcc", "");
        let run = sandbox.shell("sh 'the kit/install.sh'", "");
        assert_eq!((run.code, run.stderr.contains("on the CPU")), (Some(0), expected.len() > 1), "{run:?}");
        assert_eq!(builds(&sandbox), expected);
        assert!(text(&sandbox, SETTINGS).contains(".local/bin/clear-head"));
    }
}

#[test]
fn a_wrong_flag_or_a_failed_build_installs_nothing() {
    let sandbox = checkout().env("FAILING", "build");
    assert!(sandbox.shell("sh 'the kit/install.sh' --kevv", "").stderr.contains("unknown flag --kevv"));
    assert!(builds(&sandbox).is_empty());
    assert_eq!(sandbox.shell("sh 'the kit/install.sh' --kev", "").code, Some(2));
    assert!(!sandbox.path(SETTINGS).exists());
}

#[test]
fn the_plugin_runs_the_installed_binary_or_says_how_to_get_it() {
    let sandbox = checkout();
    let root = sandbox.path("the kit");
    let sandbox = sandbox.env("CLAUDE_PLUGIN_ROOT", root);
    let hooks = settings(&sandbox, "the kit/hooks/hooks.json");
    let command = hooks["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let session = Transcript::new("Test it.").failed_bash("cargo test", 101, "test result: FAILED. 3 passed; 1 failed");
    let payload = session.stop_payload(&sandbox, "All 4 tests pass.").to_string();

    let notice = sandbox.shell(command, &payload).json();
    let (_, advice) = notice["systemMessage"].as_str().unwrap().split_once("Run: ").unwrap();
    assert_eq!(sandbox.shell(advice, "").code, Some(0));
    assert!(!sandbox.path(SETTINGS).exists());
    assert_eq!(sandbox.shell(command, &payload).json()["decision"], "block");
}
