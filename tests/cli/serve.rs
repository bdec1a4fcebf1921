use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    thread,
};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

struct Served {
    child: Child,
    url: String,
    sandbox: Sandbox,
}

impl Served {
    fn start(sandbox: Sandbox) -> Self {
        let sandbox = sandbox.with_tiny_kev().env("KEV_PRECISION", "f32");
        let mut child = sandbox.command(&["serve", "--port", "0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find_map(|line| line.strip_prefix("listening on ").map(String::from)).unwrap();
        Self { child, url, sandbox }
    }

    fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, Value) {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = agent.run(request.body(body).unwrap()).unwrap();
        assert!(response.headers().contains_key("x-typesafe-request-id"));
        (response.status().as_u16(), response.body_mut().read_json().unwrap())
    }

    fn post(&self, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> (u16, Value) {
        self.call("POST", "/v1/systemone", headers, body.as_ref())
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn request(state: &str) -> String {
    json!({"state": state, "questions": {"q": {"type": "noul", "instructions": "Is it late?"}}}).to_string()
}

fn yes(response: &Value) -> f64 {
    response["answers"]["q"]["noul"].as_f64().unwrap_or_else(|| panic!("{response}"))
}

const ZSTD: &[(&str, &str)] = &[("content-encoding", "zstd")];

fn compressed(body: &str) -> Vec<u8> {
    zstd::encode_all(body.as_bytes(), 0).unwrap()
}

#[test]
fn concurrent_clients_each_get_what_ask_gives() {
    let served = Served::start(Sandbox::new());
    let requests: Vec<_> = (0..12).map(|day| request(&format!("The parcel is {day} days overdue."))).collect();
    let answers: Vec<_> = thread::scope(|scope| {
        let calls: Vec<_> = requests.iter().map(|body| scope.spawn(|| served.post(ZSTD, compressed(body)).1)).collect();
        calls.into_iter().map(|call| yes(&call.join().unwrap())).collect()
    });
    let asked = served.sandbox.run(&["ask"], requests.join("\n")).stdout;
    let expected: Vec<_> = asked.lines().map(|line| yes(&serde_json::from_str(line).unwrap())).collect();
    assert_eq!(expected.len(), 12);
    assert!(answers.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 2e-4), "{answers:?} {expected:?}");
}

#[test]
fn a_bad_request_is_refused_and_the_next_is_served() {
    let served = Served::start(Sandbox::new());
    let with_image = request("<a>").replacen('{', r#"{"assets": {"<a>": {"type": "image"}},"#, 1);
    for (headers, body, status, cause) in [
        (&[][..], b"{".to_vec(), 422, "EOF"),
        (&[], br#"{"state": "x", "questions": {}}"#.to_vec(), 422, "at least one question"),
        (&[], with_image.into_bytes(), 422, "only text"),
        (&[], request(&"7 ".repeat(9000)).into_bytes(), 422, "8192"),
        (&[], vec![b' '; (2 << 20) + 1], 413, "2 MiB"),
        (&[], vec![b' '; 40 << 20], 413, "2 MiB"),
        (ZSTD, compressed(&" ".repeat(64 << 20)), 413, "2 MiB"),
        (ZSTD, request("plain").into_bytes(), 400, "zstd"),
        (&[("content-encoding", "gzip")], Vec::new(), 415, "gzip"),
        (&[("content-type", "multipart/form-data; boundary=x")], Vec::new(), 415, "only text"),
    ] {
        let (found, reply) = served.post(headers, body);
        assert!(found == status && reply["detail"].to_string().replace(',', "").contains(cause), "{found} {reply}");
    }
    let (status, reply) = served.post(&[], format!("\u{feff}{}\r\n", request("half").replace("half", r"\ud83d")));
    assert_eq!((status, &reply["model"]), (200, &json!("kev-latest")));
}

#[test]
fn a_key_guards_all_but_the_health_check() {
    // A team's settings may well hold KEV_URL on the server too.
    let served = Served::start(Sandbox::new().env("KEV_API_KEY", "right-key").env("KEV_URL", "http://127.0.0.1:1"));
    for (key, status) in [("", 401), ("Bearer wrong-key", 401), ("Bearer right-ke", 401), ("bearer right-key", 200)] {
        assert_eq!(served.post(&[("authorization", key)], request("x")).0, status);
        assert_eq!(served.call("GET", "/v1/models", &[("authorization", key)], b"").0, status);
    }
    assert_eq!(served.post(&[], vec![b' '; 40 << 20]).0, 401);
    assert_eq!(served.call("GET", "/health", &[], b"").0, 200);

    let teammate = Sandbox::new().env("VERIFIER_BACKEND", "kev").env("KEV_URL", &served.url);
    assert_eq!(teammate.run(&["ask"], request("x")).code, Some(2));
    let run = teammate.env("KEV_API_KEY", "right-key").run(&["gate", "-p", "0", "tidy"], "7 ".repeat(4500));
    assert!(run.code == Some(0) && run.stdout.contains("Read in 2 parts"), "{run:?}");
}

#[test]
fn requests_leave_nothing_on_disk() {
    fn contents(folder: &std::path::Path) -> Vec<(std::path::PathBuf, u64)> {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths
            .flat_map(|path| {
                if path.is_dir() { contents(&path) } else { vec![(path.clone(), path.metadata().unwrap().len())] }
            })
            .collect()
    }
    let served = Served::start(Sandbox::new());
    let before = contents(&served.sandbox.path(""));
    assert_eq!(served.post(&[], request("private")).0, 200);
    assert_eq!(contents(&served.sandbox.path("")), before);
}

#[cfg(unix)]
#[test]
fn it_stops_cleanly_when_terminated() {
    let mut served = Served::start(Sandbox::new());
    let signal = format!("kill -TERM {}", served.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    assert_eq!(served.child.wait().unwrap().code(), Some(0));
}

#[test]
fn it_does_not_start_without_a_model_or_exposed_without_a_key() {
    for (sandbox, host, cause) in [
        (Sandbox::new(), "127.0.0.1", "VERIFIER_BACKEND"),
        (Sandbox::new().env("VERIFIER_BACKEND", "jev"), "127.0.0.1", "VERIFIER_BACKEND=kev"),
        (Sandbox::new().with_tiny_kev(), "0.0.0.0", "KEV_API_KEY"),
        (Sandbox::new().with_tiny_kev().env("KEV_API_KEY", ""), "::", "KEV_API_KEY"),
    ] {
        let run = sandbox.run(&["serve", "--host", host, "--port", "0"], "");
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
    }
}
