//! How the chosen model stands, for `pull`, `doctor` and `install`.

use std::fmt;

use clear_head_models::store::{Progress, Ready, Store};
use indicatif::DecimalBytes;

use super::advise;

pub struct Status {
    model: String,
    state: State,
}

enum State {
    Ready(Box<Ready>),
    Damaged,
    Untested,
    UnderWay(Progress),
    Failed(String),
    Absent { download_bytes: Option<u64> },
}

impl Status {
    pub(super) fn of(store: &Store) -> Self {
        let ready = store.ready().map(|ready| (store.is_intact(&ready), ready));
        let state = match (ready, store.progress(), store.last_failure()) {
            (Some((true, ready)), ..) if ready.tested_as_chosen => return Self::ready(ready),
            (_, Some(progress), _) => State::UnderWay(progress),
            (Some((false, _)), ..) => State::Damaged,
            (.., Some(failure)) => State::Failed(failure.message),
            (Some(_), ..) => State::Untested,
            _ => State::Absent { download_bytes: store.download_bytes().filter(|&bytes| bytes > 0) },
        };
        Self { model: store.model().to_string(), state }
    }

    pub(super) fn ready(ready: Ready) -> Self {
        Self { model: ready.model.clone(), state: State::Ready(Box::new(ready)) }
    }

    /// Why the model cannot answer now, and the command that helps.
    pub fn problem(&self) -> Option<String> {
        Some(match &self.state {
            State::Ready(_) => return None,
            State::Damaged => "the prepared model has been altered. Run `clear-head pull`".into(),
            State::Untested => "not self-tested with this KEV_DEVICE yet. Run `clear-head pull`".into(),
            State::UnderWay(progress) => format!("not ready yet ({progress}). Run `clear-head pull` to watch"),
            State::Failed(cause) => advise(format!("the last attempt failed: {cause}")).to_string(),
            State::Absent { download_bytes: None } => "not prepared yet. Run `clear-head pull`".into(),
            State::Absent { download_bytes: Some(bytes) } => {
                format!("not downloaded yet ({}). Run `clear-head pull`", DecimalBytes(*bytes))
            }
        })
    }

    /// As the self-test measured it.
    pub fn tokens_per_second(&self) -> Option<f64> {
        let State::Ready(ready) = &self.state else { return None };
        Some(ready.test.tokens_per_second)
    }

    /// Labelled lines on what is known.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("model", self.model.clone())];
        if let State::Ready(ready) = &self.state {
            let why = match (&ready.int8_failure, ready.precision_was_chosen) {
                (Some(test), _) => format!("because int8 {test}"),
                (None, true) => "as KEV_PRECISION asks".into(),
                (None, false) => "the smallest, and the default".into(),
            };
            facts.extend([
                ("base", ready.base.clone()),
                ("precision", format!("{}, {why}", ready.precision)),
                ("device", ready.test.placement.clone()),
                ("self-test", ready.test.to_string()),
                ("speed", format!("{:.0} tokens a second in the self-test", ready.test.tokens_per_second)),
                ("weights", format!("{} ({})", ready.path.display(), DecimalBytes(ready.bytes))),
            ]);
        }
        facts
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = self.problem().map(|problem| ("problem", problem));
        self.facts().into_iter().chain(problem).try_for_each(|(label, fact)| writeln!(f, "{label:<10} {fact}"))
    }
}
