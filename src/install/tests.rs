//! The settings editor, on generated files in every style.

use std::{fs, path::Path, time::Duration};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{
    Plan,
    document::{Dialect, Document},
    hooks_file::HooksFile,
};
use crate::agents::Agent;

struct Writer {
    rng: StdRng,
    gaps: Vec<&'static str>,
}

impl Writer {
    fn new(seed: u64, dialect: Dialect) -> Self {
        let mut gaps = vec!["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    ", " \n"];
        if dialect == Dialect::WithComments {
            gaps.extend([" // a, b\n", "/* ] */"]);
        }
        Self { rng: StdRng::seed_from_u64(seed), gaps }
    }

    fn settings(&mut self, event: &str) -> Value {
        let theirs = json!({"type": "command", "command": "say \"é}\""});
        let groups = [
            json!([]),
            json!([{"hooks": []}]),
            json!([{"matcher": "", "hooks": [theirs]}, {"hooks": [theirs, theirs]}, 7]),
        ];
        let mut hooks = json!({});
        for name in ["Start", event, "SubagentStop", "End"] {
            if self.rng.random() {
                hooks[name] = groups.choose(&mut self.rng).unwrap().clone();
            }
        }
        let members = [("env", json!({"hooks": {}})), ("hooks", hooks), ("n", json!([1.5, null]))];
        members.into_iter().filter(|_| self.rng.random_bool(0.7)).collect()
    }

    fn gap(&mut self) -> &'static str {
        self.gaps.choose(&mut self.rng).unwrap()
    }

    fn write(&mut self, value: &Value) -> String {
        let (brackets, members): (_, Vec<String>) = match value {
            Value::Array(items) => (["[", "]"], items.iter().map(|item| self.write(item)).collect()),
            Value::Object(members) => (
                ["{", "}"],
                members.iter().map(|(name, item)| format!("{}\"{name}\":{}", self.gap(), self.write(item))).collect(),
            ),
            scalar => return format!("{}{scalar}{}", self.gap(), self.gap()),
        };
        [self.gap(), brackets[0], &members.join(","), self.gap(), brackets[1], self.gap()].concat()
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn any_series_of_installs_is_undone_byte_for_byte() {
    for seed in 0..200 {
        let (agent, event, dialect) = match seed % 2 {
            0 => (Agent::Claude, "Stop", Dialect::Strict),
            _ => (Agent::Gemini, "AfterAgent", Dialect::WithComments),
        };
        let mut writer = Writer::new(seed, dialect);
        let settings = writer.settings(event);
        let (original, folder) = (writer.write(&settings), tempfile::tempdir().unwrap());
        let path = folder.path().join("settings.json");
        fs::write(&path, &original).unwrap();
        let open = || HooksFile::open(&path, agent).unwrap();

        for _ in 0..2 {
            let (background, subagents): (bool, bool) = writer.rng.random();
            let plan = Plan {
                binary: "/my bin/clear-head".into(),
                deadline: Duration::from_secs(30),
                background: background.then_some(Duration::from_mins(5)),
                subagents: subagents && agent == Agent::Claude,
            };
            open().install(&plan).unwrap();
            assert_eq!(open().registered().ours.len(), 1 + usize::from(background) + usize::from(plan.subagents));
            assert!(!open().install(&plan).unwrap(), "seed {seed}");
            assert!(dialect != Dialect::Strict || serde_json::from_str::<Value>(&read(&path)).is_ok(), "seed {seed}");
        }
        assert!(open().uninstall().unwrap());
        assert_eq!(read(&path), original, "seed {seed}");
    }
}

#[test]
fn removing_any_member_keeps_the_others_and_every_comment() {
    for seed in 0..300 {
        let mut writer = Writer::new(seed, Dialect::WithComments);
        let mut items: Vec<u32> = (0..writer.rng.random_range(1..4)).collect();
        let text = writer.write(&json!({"list": items}));
        let mut document = Document::parse(text.clone(), Dialect::WithComments).unwrap();
        let index = writer.rng.random_range(0..items.len());
        document.remove(&format!("/list/{index}")).unwrap();
        items.remove(index);
        assert_eq!(document.value(), json!({"list": items}), "seed {seed}");
        assert_eq!(document.text().matches('/').count(), text.matches('/').count(), "seed {seed}");
    }
}
