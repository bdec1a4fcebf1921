//! What a pull is doing, published in a file for the processes that do not hold the lock.

use std::{
    fmt,
    time::{Duration, Instant},
};

use indicatif::DecimalBytes;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use crate::Precision;

const PUBLISH_EVERY: Duration = Duration::from_millis(200);
/// A rate taken over less time says little.
const LEAST_SAMPLE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    #[default]
    Starting,
    /// Hashing files of this repository that were downloaded earlier.
    Verifying(String),
    Downloading(String),
    Preparing(Precision),
    /// Preparing bf16 because int8 failed its self-test.
    FallingBack,
    Testing(Precision),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub step: Step,
    /// In bytes. `total` is 0 while unknown.
    pub done: u64,
    pub total: u64,
    /// Of this step, once its rate is known.
    pub time_left: Option<Duration>,
}

/// Why the last pull ended without a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Failure {
    pub message: String,
    /// For a failure that would only repeat, a hash of the circumstances in which it would.
    pub lasts_while: Option<String>,
}

pub(super) struct Reporter<'a> {
    folder: &'a Folder,
    observe: &'a mut dyn FnMut(&Progress),
    step: Step,
    /// The time and the count of bytes at which the step's rate is measured from.
    origin: (Instant, u64),
    published: Instant,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(folder: &'a Folder, observe: &'a mut dyn FnMut(&Progress)) -> Self {
        let now = Instant::now();
        Self { folder, observe, step: Step::Starting, origin: (now, 0), published: now }
    }

    pub(super) fn report(&mut self, step: &Step, done: u64, total: u64) {
        let now = Instant::now();
        let begins = *step != self.step || done < self.origin.1 || (self.origin.1 == 0 && done > 0);
        if begins {
            (self.step, self.origin) = (step.clone(), (now, done));
            if done > 0 && !matches!(step, Step::Verifying(_)) {
                self.folder.forget_failure();
            }
        } else if now - self.published < PUBLISH_EVERY {
            return;
        }
        let (elapsed, advanced) = (now - self.origin.0, done - self.origin.1);
        let seconds_left = elapsed.as_secs_f64() * total.saturating_sub(done) as f64 / advanced as f64;
        let time_left = Duration::try_from_secs_f64(seconds_left).ok().filter(|_| elapsed >= LEAST_SAMPLE);
        let progress = Progress { step: step.clone(), done, total, time_left };
        self.published = now;
        // The work itself will meet, and name, whatever keeps this file from being written.
        self.folder.publish(&progress).ok();
        (self.observe)(&progress);
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("starting"),
            Self::Verifying(repo) => write!(f, "verifying {repo}"),
            Self::Downloading(repo) => write!(f, "downloading {repo}"),
            Self::Preparing(precision) => write!(f, "preparing {precision} weights"),
            Self::FallingBack => f.write_str("preparing bf16 weights, because int8 failed the self-test"),
            Self::Testing(precision) => write!(f, "running the self-test at {precision}"),
        }
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.step.fmt(f)?;
        if self.total > 0 {
            let percent = (100.0 * self.done as f64 / self.total as f64).floor();
            write!(f, ", {percent}% of {}", DecimalBytes(self.total))?;
        }
        Ok(())
    }
}
