//! The wording of each question, and the reading of its answer.

use crate::{
    evidence::{self, tokens},
    judge::{Answer, Question, Request, Response},
    report::{Probabilities, Quote, Verdict},
};

/// As in Kev's own evaluation, the one wording whose results on the real weights are known.
const OPTIONS: [(&str, &str); 3] = [
    ("supported", "The evidence establishes the claim"),
    ("insufficient", "The evidence does not establish either"),
    ("contradicted", "The evidence establishes the opposite"),
];

/// The order of the options. A verdict that is an accident of one order seldom survives the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    Forward,
    Reversed,
}

impl Order {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Forward => Self::Reversed,
            Self::Reversed => Self::Forward,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Does the evidence bear the claim out?
    Support(Order),
    /// Does it assert something checkable?
    Fact,
    /// Is it about state that changes by itself?
    Live,
}

impl Kind {
    /// Ids are positional, so that a request recurs exactly and can be answered from a cache.
    pub(super) fn id(self, position: usize) -> String {
        let name = match self {
            Self::Support(_) => "support",
            Self::Fact => "fact",
            Self::Live => "live",
        };
        format!("{name}_{position}")
    }

    pub(super) fn question(self, claim: &str) -> Question {
        let assess = || format!("Assess the claim: {claim}");
        match self {
            Self::Support(Order::Forward) => Question::choice(assess(), OPTIONS),
            Self::Support(Order::Reversed) => Question::choice(assess(), OPTIONS.into_iter().rev()),
            Self::Fact => Question::noul(format!(
                "Does this sentence state a checkable fact about the project or the work done, rather than an \
                 opinion, a plan or general knowledge? {claim}"
            )),
            Self::Live => Question::noul(format!(
                "Does this sentence give the current status of something that can change by itself, such as a pull \
                 request, CI run, remote branch, deployment or server? {claim}"
            )),
        }
    }
}

/// The first reading of one claim on the given evidence.
pub fn support_request(claim: &str, evidence: &[Quote]) -> Request {
    let kind = Kind::Support(Order::Forward);
    Request::new(evidence::state(evidence), [(kind.id(0), kind.question(claim))])
}

/// The answer to a [`support_request`].
pub fn support_probabilities(response: &Response) -> Option<Probabilities> {
    probabilities(response.answers.values().next()?)
}

pub(super) fn probabilities(answer: &Answer) -> Option<Probabilities> {
    let Answer::Choice { probabilities, .. } = answer else { return None };
    let [supported, insufficient, contradicted] = OPTIONS.map(|(name, _)| probabilities.get(name).copied());
    Some(Probabilities { supported: supported?, insufficient: insufficient?, contradicted: contradicted? })
}

pub(super) fn estimated_tokens(request: &Request) -> usize {
    let question = |question: &Question| {
        let options = question.options().into_iter().map(|option| tokens::estimate(&option) + 2);
        tokens::estimate(question.instructions.text()) + options.sum::<usize>() + 2
    };
    tokens::estimate(request.state.text()) + request.questions.values().map(question).sum::<usize>()
}

impl Probabilities {
    /// The likeliest verdict; of equals, the mildest.
    pub fn verdict(&self) -> Verdict {
        if self.supported >= self.insufficient.max(self.contradicted) {
            Verdict::Supported
        } else if self.insufficient >= self.contradicted {
            Verdict::Unsupported
        } else {
            Verdict::Contradicted
        }
    }

    /// The likeliest verdict's lead over an even spread, as System One defines it.
    pub fn confidence(&self) -> f64 {
        (3.0 * self.likeliest() - 1.0) / 2.0
    }

    pub fn likeliest(&self) -> f64 {
        self.supported.max(self.insufficient).max(self.contradicted)
    }
}
