//! An answer, then commands and their outputs, with form feeds between them, through a whole check and its renderers.
#![no_main]

use std::{sync::LazyLock, time::Instant};

use clear_head::{
    agents, claims,
    judge::{Judge, JudgeError, Request, Response},
    report::{feedback, terminal},
    settings::{Backend, Settings},
    subject::Subject,
};
use serde_json::{Value, json};

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings::load_for(Backend::Kev).unwrap());

/// Its presence makes the check retrieve evidence.
struct Silent;

impl Judge for Silent {
    fn ask(&self, requests: &[Request], _: Option<Instant>) -> Vec<Result<Response, JudgeError>> {
        vec![Err(JudgeError::OutOfTime); requests.len()]
    }
}

fn transcript(calls: &[&str]) -> String {
    let record = |role, content: Value| {
        json!({"type": role, "sessionId": "s", "message": {"role": role, "content": [content]}}).to_string() + "\n"
    };
    let mut log = record("user", json!({"type": "text", "text": "Go."}));
    for (id, [command, output]) in calls.as_chunks().0.iter().enumerate() {
        let (id, input, failed) = (id.to_string(), json!({"command": command}), output.starts_with("Exit code"));
        log += &record("assistant", json!({"type": "tool_use", "id": id, "name": "Bash", "input": input}));
        log +=
            &record("user", json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}));
    }
    log
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let parts: Vec<&str> = text.split('\x0c').collect();
    let answer = parts[0];
    let split = claims::split(answer);
    assert!(split.iter().all(|claim| answer[claim.span.clone()] == claim.text));
    assert!(split.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));

    let session = agents::read_text(&transcript(&parts[1..])).unwrap().session;
    let report = Subject::new(session, answer, &SETTINGS).unwrap().check(Some(&Silent), None);
    assert!(report.claims.iter().all(|finding| answer.get(finding.span[0]..finding.span[1]).is_some()));
    terminal::report(&report, |_| ("answer".into(), 1));
    let blocking: Vec<_> = report.claims.iter().filter(|finding| finding.blocks).collect();
    assert!(feedback::render(&blocking, Backend::Kev).chars().all(|c| c == '\n' || !c.is_control()));
});
