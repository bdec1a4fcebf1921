//! The prepared file and its self-test, from a checkpoint in a folder.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    process::Stdio,
    thread,
    time::{Duration, UNIX_EPOCH},
};

use serde_json::{Map, Value, json};

use crate::{
    sandbox::{Sandbox, tiny_checkpoint},
    tiny::{
        REQUEST, ask, eventually, fails_with, files_ending, files_under, golden, has_verdicts, hook_without_model,
        prepared_file, probabilities, run_limited, stop_payload, succeeds, with_own_copy,
    },
};

fn with_published_outputs() -> Sandbox {
    let sandbox = with_own_copy();
    sandbox.write("kev/self-test.json", fs::read(tiny_checkpoint().join("golden.json")).unwrap());
    sandbox
}

/// Flips the sign of every adapter weight in the file's last third, and keeps its size and time.
fn sabotage(sandbox: &Sandbox) {
    let path = sandbox.path("kev/adapter_model.safetensors");
    let (mut bytes, modified) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    let count = bytes.len() / 4 / 3;
    bytes.rchunks_mut(4).take(count).for_each(|weight| weight[3] ^= u8::from(weight[1] & 1 == 1) << 7);
    fs::write(&path, bytes).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

#[test]
fn without_published_outputs_it_claims_no_match() {
    let run = succeeds(Sandbox::new().with_tiny_kev().run(&["pull"], ""));
    for fact in ["int8, ", "CPU, ", "not compared: no outputs are published", "tokens a second"] {
        assert!(run.stdout.contains(fact), "{fact}: {run:?}");
    }
    assert!(!run.stdout.contains("passed"));
}

#[test]
fn a_sabotaged_copy_fails_the_self_test_and_is_not_used() {
    let sandbox = with_published_outputs();
    let questions: usize = golden().iter().map(|case| case.probs.len()).sum();
    let run = succeeds(sandbox.run(&["pull"], ""));
    assert!(run.stdout.contains(&format!("passed: {questions} published outputs")), "{run:?}");
    ask(&sandbox, REQUEST);
    fs::remove_dir_all(sandbox.path("home/verdicts")).unwrap();

    sabotage(&sandbox);
    let run = sandbox.run(&["pull"], "");
    fails_with(&run, "the model is not used, because at bf16 it failed the self-test");
    assert!(run.stderr.contains("because int8 failed the self-test"), "{run:?}");
    assert_eq!(files_ending(&sandbox, "kev").len(), 0);

    let run = sandbox.run(&["ask"], REQUEST);
    fails_with(&run, "failed the self-test");
    assert!(!run.stderr.contains("preparing"), "{run:?}");
    assert!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")).unwrap().contains("failed the self-test"));
    assert!(!has_verdicts(&sandbox));
}

#[test]
fn auto_falls_back_to_bf16_and_says_so_while_a_chosen_precision_does_not() {
    // Outputs just within the limit of bf16's, on the far side from int8's.
    let yes = |precision| {
        probabilities(&ask(&Sandbox::new().with_tiny_kev().env("KEV_PRECISION", precision), REQUEST)[0])[0][1]
    };
    let (int8, bf16) = (yes("int8"), yes("bf16"));
    let published = bf16 + 0.029_99_f64.copysign(bf16 - int8);
    let sandbox = with_own_copy();
    let request: Value = serde_json::from_str(REQUEST).unwrap();
    sandbox.write(
        "kev/self-test.json",
        json!([{"request": request, "probs": [[1.0 - published, published]]}]).to_string(),
    );

    for _ in 0..2 {
        let run = succeeds(sandbox.run(&["pull"], ""));
        assert!(run.stdout.contains("bf16, because int8 failed the self-test"), "{run:?}");
        assert!(prepared_file(&sandbox).ends_with("bf16.kev"));
    }
    assert_eq!(ask(&sandbox, REQUEST)[0]["answers"]["q"]["noul"], bf16);
    fails_with(&sandbox.env("KEV_PRECISION", "int8").run(&["pull"], ""), "at int8 it failed");
}

#[test]
fn published_outputs_that_do_not_fit_their_requests_are_refused() {
    let sandbox = with_own_copy();
    for (probs, cause) in [("[]", "entry 1 does not have"), ("[[1.0]]", "entry 1 does not have"), ("7", "invalid type")]
    {
        sandbox.write("kev/self-test.json", format!(r#"[{{"request": {REQUEST}, "probs": {probs}}}]"#));
        fails_with(&sandbox.run(&["pull"], ""), cause);
    }
}

#[test]
fn a_changed_checkpoint_is_prepared_again_and_its_verdicts_are_new() {
    let sandbox = with_own_copy();
    let before = ask(&sandbox, REQUEST);
    sabotage(&sandbox);
    assert_ne!(ask(&sandbox, REQUEST), before);
    sabotage(&sandbox);
    assert_eq!(ask(&sandbox, REQUEST), before);
    assert_eq!(files_ending(&sandbox, "kev").len(), 1);
}

#[test]
fn a_users_folder_is_never_pruned_and_the_model_outlives_it() {
    let sandbox = with_own_copy();
    let own_files = || [files_under(&sandbox.path("kev")), files_under(&sandbox.path("base"))];
    let before = own_files();
    assert!(succeeds(sandbox.run(&["pull", "--prune"], "")).stdout.contains("Freed 0 B"));
    assert_eq!(own_files(), before);
    fs::remove_dir_all(sandbox.path("base")).unwrap();
    assert_eq!(ask(&sandbox, REQUEST).len(), 1);
}

#[test]
fn a_damaged_prepared_file_is_made_again() {
    let sandbox = Sandbox::new().with_tiny_kev();
    let expected = ask(&sandbox, REQUEST);
    let (path, whole) = (prepared_file(&sandbox), fs::read(prepared_file(&sandbox)).unwrap());
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 0x40], &whole[at + 1..]].concat();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped(whole.len() / 2), flipped(whole.len() - 1)] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(ask(&sandbox, REQUEST), expected);
        assert!(fs::read(&path).unwrap() == whole);
    }
    // `pull` also finds damage where no request has looked, as in the embedding of a rare token.
    fs::write(&path, flipped(whole.len() / 8)).unwrap();
    succeeds(sandbox.run(&["pull"], ""));
    assert!(fs::read(&path).unwrap() == whole);

    fs::write(&path, flipped(whole.len() / 2)).unwrap();
    assert_eq!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")), None);
    assert!(fs::read(&path).unwrap() == whole);

    fs::write(path.with_extension("json"), "{").unwrap();
    assert_eq!(ask(&sandbox, REQUEST), expected);
}

#[test]
fn another_models_file_is_not_taken_for_the_prepared_one() {
    let (sandbox, other) = (Sandbox::new().with_tiny_kev(), with_own_copy());
    sabotage(&other);
    let expected = ask(&sandbox, REQUEST);
    assert_ne!(ask(&other, REQUEST), expected);

    let (path, record_path) = (prepared_file(&sandbox), prepared_file(&sandbox).with_extension("json"));
    let size = fs::copy(prepared_file(&other), &path).unwrap();
    // Two models of one shape differ in size only by the digits of their checksums, and so often not at all.
    let mut record: Value = serde_json::from_slice(&fs::read(&record_path).unwrap()).unwrap();
    record["stamp"]["bytes"] = size.into();
    fs::write(record_path, record.to_string()).unwrap();
    assert_eq!(ask(&sandbox, REQUEST), expected);
}

#[test]
fn a_file_that_was_only_touched_is_kept() {
    let sandbox = Sandbox::new().with_tiny_kev();
    let expected = ask(&sandbox, REQUEST);
    File::open(prepared_file(&sandbox)).unwrap().set_modified(UNIX_EPOCH).unwrap();
    assert_eq!(ask(&sandbox, REQUEST), expected);
    assert_eq!(prepared_file(&sandbox).metadata().unwrap().modified().unwrap(), UNIX_EPOCH);
}

#[test]
#[cfg(target_os = "linux")]
fn a_touched_file_is_read_through_once_even_if_the_store_cannot_be_written() {
    let sandbox = Sandbox::new().with_tiny_kev().env("KEV_CACHE", "off");
    let temporary = sandbox.path("");
    let sandbox = sandbox.env("TMPDIR", temporary).env("BINARY", env!("CARGO_BIN_EXE_clear-head"));
    succeeds(sandbox.run(&["pull"], ""));
    let weights = File::open(prepared_file(&sandbox)).unwrap();
    let reads_it_through = |file_limit| {
        // A process's count of bytes read takes in those of its finished children.
        let line = format!("ulimit -f {file_limit}; \"$BINARY\" ask && grep rchar /proc/$$/io");
        let output = succeeds(sandbox.shell(&line, REQUEST)).stdout;
        output.split_whitespace().last().unwrap().parse::<u64>().unwrap() >= weights.metadata().unwrap().len()
    };
    assert!(!reads_it_through("unlimited"));
    for (second, file_limit) in (1..).zip(["unlimited", "0", "0"]) {
        weights.set_modified(UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        assert_eq!([reads_it_through(file_limit), reads_it_through(file_limit)], [true, false]);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_kept() {
    let sandbox = Sandbox::new().with_tiny_kev();
    succeeds(sandbox.run(&["pull"], ""));
    let path = prepared_file(&sandbox);
    fs::set_permissions(&path, Permissions::from_mode(0o200)).unwrap();
    let run = sandbox.run(&["ask"], REQUEST);
    // Root reads it all the same.
    assert_eq!(run.stderr.contains("cannot read"), File::open(&path).is_err(), "{run:?}");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o200);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_altered_while_the_model_runs_gives_no_answer() {
    use std::os::unix::fs::FileExt;

    let sandbox = Sandbox::new().with_tiny_kev().env("KEV_CACHE", "off");
    let requests = sandbox.write("requests.jsonl", format!("{REQUEST}\n").repeat(200));
    let expected = succeeds(sandbox.run(&["ask"], fs::read(&requests).unwrap())).stdout;

    let asking =
        sandbox.command(&["ask", "requests.jsonl"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| fs::read_to_string(format!("/proc/{}/maps", asking.id())).unwrap().contains("int8.kev"));
    let file = File::options().write(true).open(prepared_file(&sandbox)).unwrap();
    file.write_all_at(&vec![0; 1 << 16], file.metadata().unwrap().len() / 2).unwrap();
    assert!(asking.wait_with_output().unwrap().stdout == expected.as_bytes());
}

#[test]
fn a_full_disk_costs_a_prepared_model_only_its_cache() {
    let sandbox = Sandbox::new().with_tiny_kev();
    succeeds(sandbox.run(&["pull"], ""));
    // Its entry is longer than the one block that the limit allows, so the write stops midway.
    let questions: Map<_, _> = (0..40).map(|number| (format!("q{number}"), json!({"type": "noul"}))).collect();
    let request = json!({"state": "The build passed.", "questions": questions}).to_string();
    sandbox.write("request.json", &request);
    let cramped = succeeds(run_limited(&sandbox, "-f 1", &["ask", "request.json"])).json();
    assert!(has_verdicts(&sandbox));
    assert_eq!([ask(&sandbox, &request), ask(&sandbox, &request)].concat(), [cramped.clone(), cramped]);
}

#[test]
fn a_kill_during_preparation_leaves_nothing_wrong_behind() {
    let expected = ask(&Sandbox::new().with_tiny_kev(), REQUEST);
    for milliseconds in [0, 20, 60, 150] {
        let sandbox = Sandbox::new().with_tiny_kev();
        let mut pull = sandbox.command(&["pull"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| !files_ending(&sandbox, "part").is_empty() || !files_ending(&sandbox, "kev").is_empty());
        thread::sleep(Duration::from_millis(milliseconds));
        pull.kill().unwrap();
        pull.wait().unwrap();
        assert_eq!(ask(&sandbox, REQUEST), expected);
        assert_eq!(files_ending(&sandbox, "part").len(), 0);
    }
}

#[test]
fn too_little_room_is_refused_before_anything_large_is_written() {
    let sandbox = Sandbox::new().with_tiny_kev();
    fails_with(&run_limited(&sandbox, "-f 1000", &["pull"]), "of disk space");
    if cfg!(target_os = "linux") {
        fails_with(&run_limited(&sandbox, "-v 400000", &["pull"]), "of memory");
    }
    assert!(files_ending(&sandbox, "kev").is_empty() && files_ending(&sandbox, "part").is_empty());
    succeeds(sandbox.run(&["pull"], ""));
}

#[test]
fn a_home_that_cannot_be_written_is_named_and_an_unwritable_cache_costs_nothing() {
    // A file in a folder's place stops even a superuser.
    let sandbox = Sandbox::new().with_tiny_kev();
    let obstacle = sandbox.write("home/prepared", "");
    fails_with(&sandbox.run(&["pull"], ""), "set CLEAR_HEAD_HOME");
    assert!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")).unwrap().contains("set CLEAR_HEAD_HOME"));

    fs::remove_file(obstacle).unwrap();
    sandbox.write("home/verdicts", "");
    assert_eq!(ask(&sandbox, REQUEST), ask(&sandbox, REQUEST));
}

#[test]
fn first_hooks_share_one_preparation_and_all_get_the_model() {
    let sandbox = Sandbox::new().with_tiny_kev().env("CLEAR_HEAD_DEADLINE", "300");
    let payloads: Vec<String> = (0..10).map(|number| stop_payload(&sandbox, &format!("session-{number}"))).collect();
    thread::scope(|scope| {
        for payload in &payloads {
            scope.spawn(|| assert_eq!(hook_without_model(&sandbox, payload), None));
        }
    });
    assert!(has_verdicts(&sandbox) && files_ending(&sandbox, "kev").len() == 1);
}

#[test]
fn a_hook_does_not_wait_past_its_deadline_for_another_process() {
    let sandbox = Sandbox::new().with_tiny_kev().env("CLEAR_HEAD_DEADLINE", "4");
    succeeds(sandbox.run(&["pull"], ""));
    let weights = prepared_file(&sandbox);
    fs::remove_file(&weights).unwrap();
    let lock = File::open(weights.with_file_name("lock")).unwrap();
    lock.lock().unwrap();
    let message = hook_without_model(&sandbox, &stop_payload(&sandbox, "session")).unwrap();
    assert!(message.contains("is being set up in the background"), "{message}");
}
