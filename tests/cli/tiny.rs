//! What the tests of the in-process model share: requests with known outputs, and the files of a sandbox's store.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::{
    sandbox::{Run, Sandbox, tiny_checkpoint},
    transcript::Transcript,
};

pub(crate) const REQUEST: &str =
    r#"{"state": "The build passed.", "questions": {"q": {"type": "noul", "instructions": "Did it pass?"}}}"#;

#[derive(Deserialize)]
pub(crate) struct Golden {
    /// As written, since parsing would round its long integers.
    pub request: Box<RawValue>,
    pub state_ids: Vec<u32>,
    pub branch_ids: Vec<Vec<u32>>,
    pub probs: Vec<Vec<f64>>,
}

pub(crate) fn golden() -> Vec<Golden> {
    serde_json::from_slice(&fs::read(tiny_checkpoint().join("golden.json")).unwrap()).unwrap()
}

/// The responses of an `ask` that must succeed.
pub(crate) fn ask(sandbox: &Sandbox, input: impl AsRef<[u8]>) -> Vec<Value> {
    succeeds(sandbox.run(&["ask"], input)).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// For each question of a response, the probability of each option.
pub(crate) fn probabilities(response: &Value) -> Vec<Vec<f64>> {
    let options = |answer: &Value| match answer["noul"].as_f64() {
        Some(yes) => vec![1.0 - yes, yes],
        None => answer["probabilities"].as_object().unwrap().values().map(|p| p.as_f64().unwrap()).collect(),
    };
    response["answers"].as_object().unwrap().values().map(options).collect()
}

#[track_caller]
pub(crate) fn succeeds(run: Run) -> Run {
    assert_eq!(run.code, Some(0), "{run:?}");
    run
}

#[track_caller]
pub(crate) fn fails_with(run: &Run, cause: &str) {
    assert!(run.code == Some(2) && run.stdout.is_empty() && run.stderr.contains(cause), "{run:?}");
}

/// A sandbox whose model is a copy of the tiny checkpoint in its `kev` and `base`, for a test to change.
pub(crate) fn with_own_copy() -> Sandbox {
    let sandbox = Sandbox::new();
    for folder in ["kev", "base"] {
        for file in files_under(&tiny_checkpoint().join(folder)) {
            sandbox.write(&format!("{folder}/{}", file.file_name().unwrap().display()), fs::read(&file).unwrap());
        }
    }
    let (kev, base) = (sandbox.path("kev"), sandbox.path("base"));
    sandbox.env("VERIFIER_BACKEND", "kev").env("KEV_MODEL", kev).env("KEV_BASE", base)
}

pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// Every file in the sandbox with this extension.
pub(crate) fn files_ending(sandbox: &Sandbox, extension: &str) -> Vec<PathBuf> {
    files_under(&sandbox.path(""))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect()
}

pub(crate) fn prepared_file(sandbox: &Sandbox) -> PathBuf {
    let [file] = files_ending(sandbox, "kev").try_into().unwrap();
    file
}

/// Runs the binary under a shell's `ulimit`.
pub(crate) fn run_limited(sandbox: &Sandbox, limit: &str, args: &[&str]) -> Run {
    let binary = sandbox.command(args);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"]).arg(binary.get_program()).args(args);
    shell.env_clear().envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = shell.current_dir(sandbox.path("")).stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

/// The payload of a turn whose claim only a model can settle. The hook repeats no notice within a `session`.
pub(crate) fn stop_payload(sandbox: &Sandbox, session: &str) -> String {
    let source = "// The worker retries a failed upload and then gives up.\nfn upload() {}";
    let transcript = Transcript::new("What happens when an upload fails?").read("/repo/worker.rs", source);
    let mut payload = transcript.stop_payload(sandbox, "The worker retries a failed upload before it gives up.");
    payload["session_id"] = session.into();
    payload.to_string()
}

/// Runs the hook, and returns what it says if the model took no part.
pub(crate) fn hook_without_model(sandbox: &Sandbox, payload: &str) -> Option<String> {
    let run = succeeds(sandbox.run(&["hook"], payload));
    let message = serde_json::from_str::<Value>(&run.stdout).ok()?["systemMessage"].as_str()?.to_owned();
    // Any other message is about the verdicts, which random weights make up.
    (message.contains("could not") || message.contains("unchecked")).then_some(message)
}

/// Whether the model has answered anything in this sandbox since its verdicts were last removed.
pub(crate) fn has_verdicts(sandbox: &Sandbox) -> bool {
    !files_under(&sandbox.path("home/verdicts")).is_empty()
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..2400 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("the condition never came to hold");
}
