use rand::{Rng, SeedableRng, distr::Alphanumeric, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::*;
use crate::{
    judge::{Content, Request},
    session::{Actor, Event, Outcome},
};

fn redact(text: &str) -> String {
    Redactor::default().redact(text).text
}

/// The events' texts after scrubbing, and the redactor that did it.
fn scrub(events: Vec<EventKind>) -> (String, Redactor) {
    let events = events.into_iter().map(|kind| Event { turn: 1, actor: Actor::Agent, kind }).collect();
    let mut session = Session { events, cwd: Some("/home/me/parcel-tracker".into()), ..Session::default() };
    let mut redactor = Redactor::default();
    redactor.scrub(&mut session);
    let all = session.events.iter_mut().flat_map(|event| texts(&mut event.kind));
    (all.map(|(text, _)| text.clone() + "\n").collect(), redactor)
}

fn read(path: &str, text: &str) -> EventKind {
    EventKind::Read { path: path.into(), first_line: 1, text: text.into() }
}

fn command(command: &str, output: &str) -> EventKind {
    EventKind::Command { command: command.into(), output: output.into(), outcome: Outcome::Succeeded }
}

fn generated(rng: &mut StdRng, length: usize) -> String {
    // The opening makes sure of the mix that nearly every generated key has anyway.
    "q7Z2k".chars().chain(rng.sample_iter(Alphanumeric).map(char::from)).take(length).collect()
}

/// Each `@@` stands for a generated secret.
const CARRIERS: &[&str] = &[
    "   S3 Secret Key: @@",
    "Private Key: 0x@@",
    "│ Secret Key │ @@ │",
    "**Password:** @@",
    "**API key**: `@@`",
    "Generated password for user elastic : @@",
    "Your new password is: @@",
    "echo '@@' | docker login -u me --password-stdin",
    r#"{\\\"password\\\":\\\"@@\\\"}"#,
    "<key>APIKey</key>\n<string>@@</string>",
    "psk=\"@@\"",
    "api_key: str | None = '@@'",
    "Your API key is @@",
    "stripe_key: @@",
    "Ocp-Apim-Subscription-Key: @@",
    "PresharedKey = @@=",
    "api_key     @@",
    "| `SERVICE_TOKEN` | @@ |",
    "ENV API_KEY @@",
    "aws configure set aws_secret_access_key @@",
    "mc alias set --secret-key @@",
    "requirepass @@",
    "keytool -list -storepass @@",
    "auth: { user: 'me', pass: '@@' }",
    "openssl rsa -passin pass:@@",
    "const apiKey =\n  '@@';",
    "password: |\n  @@",
    "dataSource.setPassword(\"@@\");",
    "{\"name\": \"DB_PASSWORD\",\n \"value\": \"@@\"}",
    r#"<add key="ApiKey" value="@@"/>"#,
    "requests.get(url, auth=('me', '@@'))",
    "CREATE USER app IDENTIFIED BY '@@';",
    "Server=db;Uid=app;Pwd=@@;",
    "db.internal:5432:shop:app:@@",
    "app:@@@tcp(db:3306)/shop",
    "https://files.test/a?sv=2024&sig=@@",
    "https://files.test/a?X-Amz-Signature=@@",
    "https://maps.test/json?key=@@",
    "Authorization: Bot @@",
    "client-key-data: x\ntls: LS0tLS1CRUdJTiBSU0EgUFJJVkFU@@",
    "tskey-auth-@@",
    "sshpass -p '@@' ssh me@host",
    "docker login -u me -p @@ registry.test",
    "redis-cli -h cache -a @@ ping",
    "sqlcmd -S db -U sa -P \"@@\"",
    "gh secret set DEPLOY --body @@",
    "curl -s \\\n  --user=admin:@@ https://api.test",
    "postgres://app:p/@@@db/app",
    "mysql -u root -p@@ shop",
    "Cookie: session=@@; theme=dark",
    "os.getenv('DB_PASSWORD', '@@')",
    "define('DB_PASSWORD','@@');",
    "<password>@@</password>",
    "- name: DB_PASSWORD\n  value: @@",
    "machine example.com login me password @@",
    "CREATE USER app WITH PASSWORD '@@';",
    "ghp_@@",
    "github_pat_@@",
    "glpat-@@",
    "sk-ant-api03-@@",
    "sk-@@",
    "sk_live_@@",
    "xoxb-1234-@@",
    "hf_@@",
    "AIza@@",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.@@",
    "postgres://app:@@@db.internal:5432/app",
    "redis://:@@@cache",
    "https://@@@github.com/o/r.git",
    "https://hooks.slack.com/services/T0/B0/@@",
    "https://api.test/v1?page=2&access_token=@@&x=1",
    "curl -H 'Authorization: Bearer @@' https://api.test",
    "Authorization: Basic @@==",
    "curl -s -u admin:@@ https://api.test",
    "X-Api-Key: @@",
    "export GITHUB_TOKEN=@@",
    "STRIPE_KEY='@@'",
    "PGPASSWORD=@@ psql",
    "aws_secret_access_key = @@",
    r#"{"clientSecret": "@@"}"#,
    r#""{\"token\":\"@@\"}""#,
    r#"const apiKey = "@@";"#,
    r#"static API_KEY: &str = "@@";"#,
    "deploy --token @@",
    "the password is @@.",
    "//registry.test/:_authToken=@@",
];

const ORDINARY: &[&str] = &[
    "docker run --name mysql -p3306:3306 mysql; mysql -p shop; cargo test login -p accounts",
    "curl --user-agent tester:v1234 https://api.test && git push -u origin:main",
    "Cache restored from key: Linux-cargo-3f2a9c1d8e7b6a5f",
    "idempotency_key: 3f2a9c1d8e7b6a5f",
    "if not password:\n    sha256sum(password)",
    "check_password(user1234)",
    "connect(host=db, password=stored)",
    "<Field id={id} password={entered}>",
    "cd /srv;PWD=/srv make",
    "fields = ['password', 'username']",
    "the password manager is fine; mysql is up; cargo test -pmodels",
    "http://localhost:8080/users/me@example.com",
    "<Password>{value}</Password>",
    "docker run -u 1000:1000 app",
    "cursor=eyJpZCI6MTIzNDV9 keyJsonSerializer.write",
    "commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b (HEAD -> main)",
    "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    r#""integrity": "sha512-Zk3u9Qm1x8Vb2Nc7Ld5Ks0Jh4Gf6Tr1Ew9Qp3Oi8Uy7Tr5Ew2Qa==""#,
    "id: 550e8400-e29b-41d4-a716-446655440000",
    "test result: ok. 575 passed; 0 failed",
    "--- PASS: TestParse2Tokens3 (0.00s)",
    "test auth::reset_password::works_2 ... ok",
    "tests/test_auth.py::test_password::test_sha256 PASSED",
    "# pass 1234567",
    "PASS=1204 FAIL=0; PASS=$((PASS+1)); PASS=\"passed\"",
    "let token = lexer.next_token();",
    "token = tokens[i2]",
    "const secret: Uint8Array = derive(seed);",
    "password: Option<String>,",
    "password: z.string().min(8),",
    "login(user, password=new_password2)",
    "self.access_token = oauth2.access_token",
    r#"api_key = os.environ["OPENAI_API_KEY"]"#,
    r#"API_KEY = "OPENAI_API_KEY""#,
    "API_KEY=$OPENAI_API_KEY ./run",
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "max_tokens=4096 MAX_TOKEN=8192",
    r#"if token == "identifier" {"#,
    r#"token: "identifier","#,
    r#"cache_key = "a1b2c3d4e5f6a7b8""#,
    "primary_key=True",
    r#"password: "Password is required""#,
    "secret_name: prod-db-2024-a1b2c3",
    "TOKEN_URL=https://auth.test/oauth2/token",
    "Bearer authentication is required",
    "Authorization: Bearer ${TOKEN}",
    "postgres://app:${DB_PASSWORD}@db/app",
    "git@github.com:o/r.git http://localhost:3000/@scope/pkg",
    "task-runner-configuration-v2 sk-fading-circle-wrapper hf_hub_download",
    r#"if pem.starts_with("-----BEGIN PRIVATE KEY-----") { strip_markers_from(pem, "-----END PRIVATE KEY-----") }"#,
    "the token is expired, and the key is missing",
    "Пароль → 密码 🔑 key: значение",
];

#[test]
fn ordinary_code_hashes_and_figures_stay() {
    for &text in ORDINARY {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn only_the_secret_goes() {
    for (text, expected) in [
        ("postgres://app:p@ss#1@db:5432/app", "postgres://app:[redacted]@db:5432/app"),
        ("password: hunter22\nport: 5432", "password: [redacted]\nport: 5432"),
        ("USER=me PASS=hunter22 ./sync", "USER=me PASS=[redacted] ./sync"),
        ("DB_PASSWORD=a&b(c!9 make", "DB_PASSWORD=[redacted] make"),
        ("(API_TOKEN=abc123def; make)", "(API_TOKEN=[redacted]; make)"),
        ("Set `API_TOKEN=abc123def` first.", "Set `API_TOKEN=[redacted]` first."),
        (r#"connect(password="letmein")"#, r#"connect(password="[redacted]")"#),
        ("USE_TOKEN=github push github.com", "USE_TOKEN=[redacted] push github.com"),
        ("psql 'host=db password=swordfish'", "psql 'host=db password=[redacted]'"),
        ("--from-literal=password=swordfish", "--from-literal=password=[redacted]"),
        ("bot 7312345678:AAq7Z2kLmPw7vXk29RtBn4cZq81LmPw7vXk", "bot 7312345678:AA[redacted]"),
        ("key AKIAIOSFODNN7EXAMPLE, twice", "key [redacted], twice"),
        ("POSTGRES_PASSWORD=postgres docker run postgres", "POSTGRES_PASSWORD=[redacted] docker run postgres"),
    ] {
        assert_eq!(redact(text), expected);
    }
}

#[test]
fn a_secret_goes_wherever_it_stands_and_nothing_else_changes() {
    let mut rng = StdRng::seed_from_u64(5);
    for carrier in CARRIERS.iter().cycle().take(600) {
        let length = rng.random_range(32..60);
        let secret = generated(&mut rng, length);
        let [before, after] = [(); 2].map(|()| *ORDINARY.choose(&mut rng).unwrap());
        let newline = ["\n", "\r\n"].choose(&mut rng).unwrap();
        let text = [before, &carrier.replacen("@@", &secret, 1), after].join(newline);

        let redacted = Redactor::default().redact(&text);
        assert!((0..length - 8).all(|at| !redacted.text.contains(&secret[at..at + 8])), "{}", redacted.text);
        assert!(redacted.text.starts_with(before) && redacted.text.ends_with(after), "{}", redacted.text);
        assert_eq!(redact(&redacted.text), redacted.text);
        assert_eq!(&text[redacted.original_offset(redacted.text.len() - after.len())..], after);
        assert_eq!(redacted.original_offset(before.len()), before.len());
    }
}

#[test]
fn any_text_keeps_its_lines_and_its_offsets_map_back() {
    let pieces = [
        "password",
        "API_KEY",
        "token",
        "=",
        ":",
        " ",
        "\n",
        "\r\n",
        "\"",
        "'",
        "\\",
        "é",
        "🔑",
        "a1b2c3d4e5f6g7",
        "://",
        "@",
        "#",
        ".env",
        "Bearer ",
        "sshpass -p",
        "curl -u ",
        "@tcp(",
        "(",
        "sk-",
        "[redacted]",
        "-----BEGIN PRIVATE KEY-----",
        "-----END PRIVATE KEY-----",
        "\u{a0}",
        "A",
    ];
    let mut rng = StdRng::seed_from_u64(8);
    for _ in 0..3000 {
        let text: String = (0..rng.random_range(0..24)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        let redacted = Redactor::default().redact(&text);
        assert_eq!(redacted.text.matches('\n').count(), text.matches('\n').count(), "{text:?}");
        let offsets: Vec<_> = redacted.text.char_indices().map(|(at, _)| redacted.original_offset(at)).collect();
        assert!(offsets.is_sorted() && offsets.iter().all(|&at| text.is_char_boundary(at)), "{text:?}");
        assert_eq!(redacted.original_offset(redacted.text.len()), text.len());

        let (scrubbed, _) = scrub(vec![read(".env", &text), command("cat .env", &text)]);
        assert_eq!(scrubbed.matches('\n').count(), 2 * text.matches('\n').count() + 4, "{text:?}");
    }
}

#[test]
fn a_private_key_goes_even_when_only_part_of_it_was_shown() {
    let mut rng = StdRng::seed_from_u64(2);
    let [first, second, last] = [64, 64, 10].map(|length| generated(&mut rng, length));
    let (begin, end) = ("-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----");
    for shown in [
        format!("{begin}\n{first}\n{second}\n{last}\n{end}"),
        format!("{begin}\\n{first}\\n{second}\\n{last}\\n{end}"),
        format!("{begin}\n{first}\n{second}"),
        format!("{second}\n{last}\n{end}"),
    ] {
        let (text, _) = scrub(vec![command("show", &shown), command("grep -r q7Z .", &format!("key.pem:{second}"))]);
        assert!(!text.contains("q7Z2k"), "{text}");
    }
}

#[test]
fn values_from_an_env_file_go_wherever_they_appear() {
    let file = "# Local\r\nexport PARTNER=\"zebra quartz mango\" # ask\r\ndb_pass = swordfish\r\nHOOK=https://x.test/a1\r\n# OLD=former-value-9\r\n";
    let secrets = ["zebra quartz mango", "swordfish", "https://x.test/a1", "former-value-9"];
    let write = EventKind::Edit {
        path: "prod.env".into(),
        change: Change::Write { text: file.into() },
        outcome: Outcome::Succeeded,
    };
    for seen in [
        read("/repo/.env", file),
        read("/repo/.env.local", file),
        read(".dev.vars", file),
        write,
        command("cat .env", file),
    ] {
        let (text, redactor) = scrub(vec![command("./run", &secrets.join(", ")), seen]);
        let answer = redactor.redact(&secrets.join(" and ")).text;
        assert!(secrets.iter().all(|secret| !text.contains(secret) && !answer.contains(secret)), "{text}");
        assert!(text.contains("export PARTNER=\"[redacted]\" # ask"), "{text}");
    }
    for seen in [
        command("grep -rn PARTNER .", "./.env:3:PARTNER=zebra-quartz"),
        command("cat -n app/.env && ls", "     1\tPARTNER=zebra-quartz\nsrc"),
        command("echo 'PARTNER=zebra-quartz' >> .env", ""),
        read(".env", "SMTP_PW=zebra\nA=zebrafish\nB=zebra-quartz"),
        EventKind::Prompt { text: "This is my .env:\nPARTNER=zebra-quartz".into() },
    ] {
        let (text, _) = scrub(vec![seen, command("./run", "hello zebra-quartz")]);
        assert!(!text.contains("zebra"), "{text}");
    }
}

#[test]
fn harmless_settings_and_neighbouring_output_stay() {
    let file = "PORT=3000\nNODE_ENV=production\nDEBUG=true\nAPI_URL=http://localhost:8080/api\nEMPTY=\nCOPY=${PORT}\n";
    assert!(scrub(vec![read(".env", file)]).0.contains(file));
    for (event, kept) in [
        (read(".env.example", "SITE=https://example.test"), "https://example.test"),
        (command("cat .env main.py", "total = compute(items)"), "compute(items)"),
        (command("grep -r process.env src", "LIMIT=some-long-value"), "some-long-value"),
        (command("RUST_LOG=app=debug,hyper=info cargo test --env-file .env", ""), "hyper=info cargo test"),
        (command("cat .env; pwd", "APP=parcel-tracker\n/home/me/parcel-tracker"), "/home/me/parcel-tracker"),
    ] {
        let (text, _) = scrub(vec![event]);
        assert!(text.contains(kept), "{text}");
    }
}

#[test]
fn a_bare_word_is_a_password_only_in_a_configuration_file() {
    assert!(!scrub(vec![read("db.yml", "password: swordfish")]).0.contains("swordfish"));
    assert!(!scrub(vec![command("head -n 40 db.yml", "password: swordfish")]).0.contains("swordfish"));
    assert!(scrub(vec![read("db.ts", "password: swordfish")]).0.contains("swordfish"));
}

#[test]
fn a_request_about_an_env_file_loses_its_values() {
    for call in
        [json!({"path": ".env", "content": "PARTNER=zebra-quartz\n"}), json!(["echo PARTNER=zebra-quartz >> .env"])]
    {
        let request = Request::new(Content::try_from(&json!({"call": call})).unwrap(), []);
        let state = Redactor::default().request(&request).unwrap().state;
        assert!(state.text().contains("PARTNER=[redacted]") && !state.text().contains("zebra"), "{}", state.text());
    }
}

#[test]
fn colours_do_not_hide_a_secret_in_a_request() {
    let request = |state| Request::new(Content::try_from(&state).unwrap(), []);
    let redacted = |state| Redactor::default().request(&request(state)).unwrap();
    for coloured in ["DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=hunter2-x9", "DB_PASSWORD=hunt\x1b[1mer2\x1b[0m-x9"] {
        assert_eq!(redacted(json!(coloured)), request(json!("DB_PASSWORD=[redacted]")));
        assert_eq!(redacted(json!({"lines": [coloured]})), request(json!({"lines": ["DB_PASSWORD=[redacted]"]})));
    }
    let harmless = json!("\x1b[32m12 passed\x1b[0m");
    assert_eq!(redacted(harmless.clone()), request(harmless));
}

#[test]
fn a_request_keeps_its_structure() {
    let short =
        |password| Request::new(Content::try_from(&json!({"password": password, "role": "admin"})).unwrap(), []);
    assert_eq!(Redactor::default().request(&short("admin")).unwrap(), short(MASK));

    let request = |secret: &str| -> Request {
        let json = json!({"state": {"user": "ann", "password": secret, "tries": [3, format!("sent {secret}")]},
                          "questions": {"q": {"type": "choice", "instructions": format!("Is it {secret}?"), "criteria": {"yes": secret}}}});
        serde_json::from_str(&json.to_string()).unwrap()
    };
    for secret in ["hunter2-x9", "letmein"] {
        assert_eq!(Redactor::default().request(&request(secret)).unwrap(), request(MASK));
    }
}

#[test]
fn a_value_is_known_however_it_was_shown_or_changed() {
    let secret = "Zq81LmPw7vXk29RtBn4c";
    let change = Change::Replace { old: "old".into(), new: secret.into() };
    for event in [
        command("git diff", &format!("--- a/.env\n+++ b/.env\n@@ -1 +1,2 @@\n+ACME_DB={secret}\n")),
        command("echo $DB_PASSWORD", secret),
        command("cd app && printenv ACME_API_KEY", &format!("{secret}\n")),
        command("grep ACME_DB .env | cut -d= -f2", secret),
        command(&format!("sed -i 's/ACME_DB=.*/ACME_DB={secret}/' .env"), ""),
        EventKind::Edit { path: ".env".into(), change, outcome: Outcome::Succeeded },
    ] {
        let (scrubbed, redactor) = scrub(vec![event]);
        assert!(!scrubbed.contains(secret), "{scrubbed}");
        assert_eq!(redactor.redact(&format!("It is {secret} now.")).text, "It is [redacted] now.", "{scrubbed}");
    }
}

#[test]
fn a_secret_learnt_later_goes_from_the_events_already_scrubbed() {
    let event = |output| Event { turn: 1, actor: Actor::Agent, kind: command("./run", output) };
    let (mut session, mut redactor) = (Session::default(), Redactor::default());
    for (output, first_changed) in
        [("started", 0), ("sent plum7-otter", 1), ("DB_PASSWORD=plum7-otter", 1), ("done", 3)]
    {
        let start = session.events.len();
        session.events.push(event(output));
        assert_eq!(redactor.scrub_from(&mut session, start), first_changed, "{output}");
    }
    redactor.learn("DB_PASSWORD=started");
    assert_eq!(redactor.scrub_from(&mut session, 4), 0);
    let scrubbed = format!("{session:?}");
    assert!(!scrubbed.contains("plum7") && !scrubbed.contains("started"), "{scrubbed}");
}
