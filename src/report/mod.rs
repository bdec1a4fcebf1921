//! A check's outcome as data, and one renderer per output.

pub mod feedback;
pub mod html;
pub mod terminal;
pub mod text;

use serde::{Deserialize, Serialize};

use crate::settings::Backend;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub backend: Backend,
    pub blocked: bool,
    pub usage: Usage,
    pub elapsed_ms: u64,
    /// Every sentence of the answer, in order.
    pub claims: Vec<Finding>,
    /// What the user must know about the check itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub text: String,
    /// Start and end, in bytes of the answer.
    pub span: [usize; 2],
    pub verdict: Verdict,
    pub blocks: bool,
    pub decided_by: Option<DecidedBy>,
    /// Present only when a model produced them.
    pub probabilities: Option<Probabilities>,
    /// Exactly what the rule used or the judge was shown.
    pub evidence: Vec<Quote>,
    /// One line on what is wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// One line on what to run or read to settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Supported,
    Contradicted,
    Unsupported,
    Stale,
    Relayed,
    Unverified,
    /// Not a claim.
    Skipped,
    /// No judge, or out of time.
    Unchecked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecidedBy {
    #[serde(rename = "judge")]
    Judge,
    #[serde(rename = "rule:tests")]
    Tests,
    #[serde(rename = "rule:build")]
    Build,
    #[serde(rename = "rule:lint")]
    Lint,
    #[serde(rename = "rule:types")]
    Types,
    #[serde(rename = "rule:git")]
    Git,
    #[serde(rename = "rule:remote")]
    Remote,
    #[serde(rename = "rule:files")]
    Files,
    #[serde(rename = "rule:names")]
    Names,
    #[serde(rename = "rule:figures")]
    Figures,
    #[serde(rename = "rule:admission")]
    Admission,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probabilities {
    pub supported: f64,
    pub insufficient: f64,
    pub contradicted: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub source: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Notice {
    /// The rules backend is in use.
    NoModel,
    /// The judge could not run; `cause` names a command that helps.
    JudgeFailed {
        cause: String,
        unchecked: usize,
    },
    OutOfTime {
        unchecked: usize,
    },
    /// The transcript lagged behind the answer, so missing evidence did not block.
    TranscriptLagged,
    /// This line of the turn could not be read and might have borne the answer out, so nothing blocked.
    DamagedLine {
        line: u64,
    },
    /// The model ran on the CPU, although this build could have used a GPU.
    GpuPassedOver {
        cause: String,
    },
}
