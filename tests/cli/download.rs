//! The first-run download, from a hub on loopback.

use std::{fs, path::PathBuf, process::Stdio, thread};

use serde_json::json;

use crate::{
    hub_server::{Fault, HubServer, MODEL, SHARD},
    sandbox::{Sandbox, tiny_checkpoint},
    tiny::{
        REQUEST, ask, eventually, fails_with, files_ending, files_under, has_verdicts, hook_without_model,
        prepared_file, probabilities, run_limited, stop_payload, succeeds,
    },
    transcript::Transcript,
};

const HUB_CACHE: &str = ".cache/huggingface/hub";
const DEAD_HUB: &str = "http://127.0.0.1:1";

fn cached(sandbox: &Sandbox, name: &str) -> PathBuf {
    files_under(&sandbox.path(HUB_CACHE)).into_iter().find(|path| path.ends_with(name)).unwrap()
}

fn lock_file(sandbox: &Sandbox) -> PathBuf {
    files_under(&sandbox.path("home/prepared")).into_iter().find(|path| path.ends_with("lock")).unwrap()
}

/// The hook's own process is gone by now, so this waits for the one that it started.
fn wait_for_detached_pull(sandbox: &Sandbox) {
    fs::File::open(lock_file(sandbox)).unwrap().lock().unwrap();
}

#[test]
fn a_download_survives_a_cut_and_a_corrupted_file_and_then_needs_no_hub() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::CutHalfway, Fault::Status(503)]);
    hub.spoil("head.pt", &[Fault::Corrupt]);
    hub.spoil("adapter_model.safetensors", &[Fault::CutHalfway, Fault::IgnoreRange]);
    let sandbox = hub.sandbox();
    let run = succeeds(sandbox.run(&["pull"], ""));
    assert!(run.stdout.contains(&format!("{MODEL}@{}", "a".repeat(40))), "{run:?}");
    assert!(run.stderr.contains("downloading test/qwen-tiny-base, "), "{run:?}");

    let half = (fs::metadata(tiny_checkpoint().join("base").join(SHARD)).unwrap().len() as usize - 1) / 2;
    assert_eq!(hub.transfers(SHARD), [0, half, half]);
    assert_eq!(hub.transfers("head.pt"), [0, 0]);
    assert_eq!(hub.transfers("adapter_model.safetensors").len(), 2);
    let base_commit = "/test/qwen-tiny-base/resolve/0123456789abcdef0123456789abcdef01234567/";
    assert!(hub.hits().iter().any(|hit| hit.path.starts_with(base_commit)));

    let (hits, prepared_at) = (hub.hits().len(), prepared_file(&sandbox).metadata().unwrap().modified().unwrap());
    assert_eq!(succeeds(sandbox.run(&["pull"], "")).stderr, "");
    assert_eq!(prepared_file(&sandbox).metadata().unwrap().modified().unwrap(), prepared_at);
    assert_eq!(hub.hits().len(), hits);

    let sandbox = sandbox.env("HF_ENDPOINT", DEAD_HUB);
    assert_eq!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")), None);
    assert!(has_verdicts(&sandbox));
    assert_eq!(ask(&sandbox, REQUEST), ask(&Sandbox::new().with_tiny_kev(), REQUEST));
}

#[test]
fn a_mirror_that_describes_files_only_to_head_requests_is_verified_too() {
    let hub = HubServer::start();
    hub.describe_only_to_head();
    hub.spoil("head.pt", &[Fault::Corrupt]);
    succeeds(hub.sandbox().env("KEV_BASE", tiny_checkpoint().join("base")).run(&["pull"], ""));
    assert_eq!(hub.transfers("head.pt"), [0, 0]);
}

#[test]
fn a_killed_pull_resumes_where_it_stopped() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Stall]);
    let sandbox = hub.sandbox();
    let mut pull = sandbox.command(&["pull"]).stderr(Stdio::null()).spawn().unwrap();
    hub.wait_for_stall();
    let held = || files_ending(&sandbox, "part").iter().filter_map(|part| Some(part.metadata().ok()?.len())).max();
    eventually(|| held() > Some(1 << 20));
    pull.kill().unwrap();
    pull.wait().unwrap();

    let held = held().unwrap() as usize;
    succeeds(sandbox.run(&["pull"], ""));
    assert_eq!(hub.transfers(SHARD), [0, held]);
    assert_eq!(hub.transfers("head.pt"), [0]);
    assert_eq!(files_ending(&sandbox, "part").len(), 0);
}

#[test]
fn a_disk_that_fills_during_the_download_is_named_and_nothing_is_fetched_twice() {
    let hub = HubServer::start();
    let sandbox = hub.sandbox();
    fails_with(&run_limited(&sandbox, "-f 200", &["pull"]), "File too large");
    let [part] = files_ending(&sandbox, "part").try_into().unwrap();
    let held = part.metadata().unwrap().len() as usize;
    assert_eq!(ask(&sandbox, REQUEST), ask(&Sandbox::new().with_tiny_kev(), REQUEST));
    assert_eq!(hub.transfers("head.pt"), [0, held]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_fills_during_preparation_leaves_no_model_and_keeps_the_download() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Stall]);
    let sandbox = hub.sandbox().env("HF_HUB_DOWNLOAD_TIMEOUT", "600");
    let pull = sandbox.command(&["pull"]).stderr(Stdio::piped()).spawn().unwrap();
    hub.wait_for_stall();
    let part = lock_file(&sandbox).with_file_name(format!("int8.kev.{}.part", pull.id()));
    std::os::unix::fs::symlink("/dev/full", part).unwrap();
    hub.release();

    let output = pull.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left on device"), "{output:?}");
    assert!(files_ending(&sandbox, "kev").is_empty() && files_ending(&sandbox, "part").is_empty());
    assert_eq!(ask(&sandbox, REQUEST), ask(&Sandbox::new().with_tiny_kev(), REQUEST));
    assert_eq!(hub.transfers(SHARD), [0]);
}

#[test]
fn a_stalled_connection_is_given_up_and_resumed() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Stall]);
    succeeds(hub.sandbox().env("HF_HUB_DOWNLOAD_TIMEOUT", "1").run(&["pull"], ""));
    assert!(hub.transfers(SHARD)[1] > 0);
}

#[test]
fn a_file_that_stays_corrupted_is_never_used_and_a_hook_does_not_fetch_it_again() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Corrupt; 2]);
    let sandbox = hub.sandbox();
    fails_with(&sandbox.run(&["pull"], ""), "did not match its checksum");
    assert!(files_ending(&sandbox, "kev").is_empty() && files_ending(&sandbox, "part").is_empty());

    let message = hook_without_model(&sandbox, &stop_payload(&sandbox, "session")).unwrap();
    assert!(message.contains("checksum") && message.contains("clear-head pull"), "{message}");
    assert_eq!(hub.transfers(SHARD).len(), 2);
    succeeds(sandbox.run(&["pull"], ""));
}

#[test]
fn the_cache_serves_offline_and_only_while_it_is_intact() {
    let hub = HubServer::start();
    let sandbox = hub.sandbox().env("HF_HUB_OFFLINE", "1");
    fails_with(&sandbox.run(&["pull"], ""), "HF_HUB_OFFLINE");
    assert!(hub.hits().is_empty());

    let sandbox = sandbox.env("HF_HUB_OFFLINE", "0");
    let expected = ask(&sandbox, REQUEST);
    let (hits, sandbox) = (hub.hits().len(), sandbox.env("HF_HUB_OFFLINE", "True"));
    fs::remove_dir_all(sandbox.path("home")).unwrap();
    assert_eq!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")), None);
    assert!(has_verdicts(&sandbox));
    wait_for_detached_pull(&sandbox);

    fs::remove_dir_all(sandbox.path("home")).unwrap();
    let shard = cached(&sandbox, SHARD);
    let mut bytes = fs::read(&shard).unwrap();
    bytes[1 << 20] ^= 0x40;
    fs::write(shard, bytes).unwrap();
    fails_with(&sandbox.run(&["pull"], ""), "no intact");
    assert_eq!(hub.hits().len(), hits);
    assert_eq!(ask(&sandbox.env("HF_HUB_OFFLINE", "0"), REQUEST), expected);
    assert_eq!((hub.transfers(SHARD).len(), hub.transfers("head.pt").len()), (2, 1));
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_its_storage() {
    for from_file in [false, true] {
        let hub = HubServer::start();
        let sandbox = hub.sandbox();
        sandbox.write("hf/token", if from_file { "hf_right\n" } else { "hf_wrong" });
        let home = sandbox.path("hf");
        let sandbox = sandbox.env("HF_HOME", home).env("HF_TOKEN", if from_file { "" } else { "hf_right" });
        succeeds(sandbox.run(&["pull"], ""));
        assert!(sandbox.path("hf/hub/models--test--kev-tiny/refs/main").exists());
        let (storage, at_hub): (Vec<_>, Vec<_>) =
            hub.hits().into_iter().partition(|it| it.path.starts_with("/storage"));
        assert!(!storage.is_empty() && storage.iter().all(|hit| hit.authorization.is_none()));
        assert!(at_hub.iter().all(|hit| hit.authorization.as_deref() == Some("Bearer hf_right")));
    }
}

#[test]
fn a_pinned_model_is_asked_for_by_commit_and_must_be_the_pinned_file() {
    let hub = HubServer::start();
    hub.push("jaredpalmer/kev-0.8b", "head.pt", vec![0; 2_103_999]);
    let run = hub.sandbox().env("KEV_MODEL", "jaredpalmer/kev-0.8b").run(&["pull"], "");
    fails_with(&run, "did not match its checksum");
    assert!(run.stderr.contains("1.81 GB to download"), "{run:?}");
    assert_eq!(hub.hits()[0].path, "/jaredpalmer/kev-0.8b/resolve/9a45d25eb2ab761841196625383fa1dff0e56c1e/head.pt");
}

#[test]
fn a_wrong_name_or_address_is_explained() {
    let hub = HubServer::start();
    for (name, value, cause) in [
        ("KEV_MODEL", "test/absent", "404 Not Found"),
        ("KEV_MODEL", "/no/such/folder", "there is no folder \"/no/such/folder\""),
        ("KEV_BASE", "./absent", "KEV_BASE is neither"),
        ("HF_ENDPOINT", "hub.example", "HF_ENDPOINT must be a URL"),
        ("HF_ENDPOINT", DEAD_HUB, "the connection to 127.0.0.1:1 failed"),
    ] {
        fails_with(&hub.sandbox().env(name, value).run(&["pull"], ""), cause);
    }
}

#[test]
fn a_device_that_the_build_lacks_is_refused_before_any_download() {
    let hub = HubServer::start();
    let sandbox = hub.sandbox().env("KEV_DEVICE", if cfg!(feature = "cuda") { "metal" } else { "cuda" });
    fails_with(&sandbox.run(&["pull"], ""), "this build has no");
    fails_with(&sandbox.run(&["ask"], REQUEST), "this build has no");
    assert!(hook_without_model(&sandbox, &stop_payload(&sandbox, "session")).unwrap().contains("KEV_DEVICE=cpu"));
    assert!(hub.hits().is_empty() && !sandbox.path("home/prepared").exists());
}

#[test]
fn a_moved_branch_is_followed_only_on_request() {
    let hub = HubServer::start();
    let sandbox = hub.sandbox();
    let before = ask(&sandbox, REQUEST);
    let mut adapter: serde_json::Value =
        serde_json::from_slice(&fs::read(tiny_checkpoint().join("kev/adapter_config.json")).unwrap()).unwrap();
    adapter["lora_alpha"] = json!(1);
    hub.push(MODEL, "adapter_config.json", adapter.to_string());

    succeeds(sandbox.run(&["pull"], ""));
    assert_eq!(ask(&sandbox, REQUEST), before);
    succeeds(sandbox.run(&["pull", "--force"], ""));
    assert_ne!(ask(&sandbox, REQUEST), before);
    assert_eq!((hub.transfers(SHARD).len(), hub.transfers("head.pt").len()), (1, 1));
}

#[test]
fn pruning_frees_the_downloads_and_nothing_else() {
    let hub = HubServer::start();
    let expected = ask(&Sandbox::new().with_tiny_kev(), REQUEST);
    hub.push(
        MODEL,
        "self-test.json",
        format!(r#"[{{"request": {REQUEST}, "probs": {}}}]"#, json!(probabilities(&expected[0]))),
    );
    let sandbox = hub.sandbox();
    let unrelated = sandbox.write(&format!("{HUB_CACHE}/models--test--kev-tiny/blobs/other"), "another tool's");
    let run = succeeds(sandbox.run(&["pull", "--prune"], ""));
    assert!(run.stdout.contains("Freed 12.81 MB") && run.stdout.contains("passed: 1 published"), "{run:?}");
    let left: u64 = files_under(&sandbox.path(HUB_CACHE)).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(left < 100 && unrelated.exists());

    let sandbox = sandbox.env("HF_ENDPOINT", DEAD_HUB).env("KEV_DEVICE", "cpu");
    assert!(succeeds(sandbox.run(&["pull", "--prune"], "")).stdout.contains("passed: 1 published"));
    assert_eq!(ask(&sandbox, REQUEST), expected);
}

#[test]
fn ten_hooks_start_one_download_and_none_waits_for_it() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Stall]);
    let sandbox = hub.sandbox().env("HF_HUB_DOWNLOAD_TIMEOUT", "600");
    let payloads: Vec<String> = (0..10).map(|number| stop_payload(&sandbox, &format!("session-{number}"))).collect();
    // Each run reads the hook's pipes to their end while the download cannot end, so no child can be holding them.
    thread::scope(|scope| {
        for payload in &payloads {
            scope.spawn(|| {
                let message = hook_without_model(&sandbox, payload).unwrap();
                assert!(message.contains("in the background (downloading test/"), "{message}");
            });
        }
    });
    hub.wait_for_stall();
    let message = hook_without_model(&sandbox, &stop_payload(&sandbox, "later")).unwrap();
    assert!(message.contains("% of 10.54 MB"), "{message}");

    hub.release();
    wait_for_detached_pull(&sandbox);
    assert_eq!(hook_without_model(&sandbox, &stop_payload(&sandbox, "last")), None);
    assert!(has_verdicts(&sandbox));
    assert_eq!((hub.transfers(SHARD), hub.transfers("head.pt")), (vec![0], vec![0]));
}

#[test]
fn a_failed_download_is_reported_at_a_later_turn_and_tried_again() {
    let hub = HubServer::start();
    hub.spoil("head.pt", &[Fault::Status(403)]);
    let sandbox = hub.sandbox();
    assert!(hook_without_model(&sandbox, &stop_payload(&sandbox, "first")).is_some());
    wait_for_detached_pull(&sandbox);

    hub.spoil(SHARD, &[Fault::Stall]);
    let message = hook_without_model(&sandbox, &stop_payload(&sandbox, "second")).unwrap();
    assert!(message.contains("The last attempt failed: the hub answered 403"), "{message}");
    hub.release();
    wait_for_detached_pull(&sandbox);
    assert_eq!(hook_without_model(&sandbox, &stop_payload(&sandbox, "third")), None);
}

#[test]
fn an_answer_that_needs_no_model_still_starts_the_download_and_is_not_held_for_it() {
    let hub = HubServer::start();
    hub.spoil(SHARD, &[Fault::Stall]);
    let sandbox = hub.sandbox().env("JEV_FAIL_CLOSED", "1");
    let reply = Transcript::new("Hello").hook(&sandbox, "What should I work on?").json();
    assert!(reply["systemMessage"].as_str().unwrap().contains("the model took no part"), "{reply}");
    assert!(reply["decision"].is_null(), "{reply}");
    hub.wait_for_stall();
    hub.release();
    wait_for_detached_pull(&sandbox);
    assert_eq!(Transcript::new("Hello").hook(&sandbox, "What should I work on?").stdout, "");
}
