//! What to ask, and the policy that turns answers into a Report.

mod batch;
mod case;
mod grounds;
mod hearing;
mod policy;
mod questions;
mod wording;

use std::time::{Duration, Instant};

pub use policy::Policy;
pub use questions::{support_probabilities, support_request};

use self::{case::Case, grounds::Grounds};
pub use crate::rules::Memo;
use crate::{
    claims::{self, Claim, Stance},
    evidence::{Index, Query},
    judge::Judge,
    report::{Finding, Notice, Report, Usage, Verdict},
    rules::{Leads, Rules, Ruling},
    session::Session,
};

/// Evidence for a first reading. An answer's claims divide the total among them, within the limits for one claim.
const CLOSE: Allowance = Allowance { total: 640, least: 55, most: 160 };
/// Evidence for a claim that the first reading could not settle.
const WIDE: Allowance = Allowance { total: 2500, least: 200, most: batch::MAX_STATE_TOKENS };

/// The rules take milliseconds, so they run even when the deadline has left nothing for a judge.
const TIME_FOR_RULES: Duration = Duration::from_secs(1);

/// In tokens.
struct Allowance {
    total: usize,
    least: usize,
    most: usize,
}

impl Allowance {
    fn each_of(&self, claims: usize) -> usize {
        (self.total / claims).clamp(self.least, self.most)
    }
}

/// Checks each claim in `answer` against `session`. At `deadline` it reports what it has.
pub fn check(
    session: &Session,
    answer: &str,
    judge: Option<&dyn Judge>,
    policy: &Policy,
    deadline: Option<Instant>,
) -> Report {
    check_with(&mut Memo::default(), session, answer, judge, policy, deadline)
}

/// As [`check`], for one of many answers in a growing session.
pub fn check_with(
    memo: &mut Memo,
    session: &Session,
    answer: &str,
    judge: Option<&dyn Judge>,
    policy: &Policy,
    deadline: Option<Instant>,
) -> Report {
    let started = Instant::now();
    let mut report = Report {
        backend: policy.backend,
        blocked: false,
        usage: Usage::default(),
        elapsed_ms: 0,
        claims: Vec::new(),
        notices: Vec::from_iter(judge.is_none().then_some(Notice::NoModel)),
    };
    let claims = claims::split(answer);
    let rules = Rules::new(session, memo, policy.stale_turns);
    let (mut open, mut overdue) = (Vec::new(), 0);
    let rules_deadline = deadline.map(|deadline| deadline.max(started + TIME_FOR_RULES));
    for claim in &claims {
        let finding = if has_passed(rules_deadline) && claim.stance == Stance::Assertion {
            overdue += 1;
            Finding::new(claim, Verdict::Unchecked)
        } else if let Some(ruling) = rules.settle(claim) {
            Finding::ruled(claim, ruling)
        } else if is_for_the_judge(claim) {
            if let Some(judge) = judge {
                if open.is_empty() {
                    judge.warm_up();
                }
                open.push(Open { place: report.claims.len(), claim, leads: rules.leads(claim) });
            }
            Finding::new(claim, Verdict::Unchecked)
        } else {
            Finding::new(claim, Verdict::Skipped)
        };
        report.claims.push(finding);
    }
    if let Some(judge) = judge.filter(|_| !open.is_empty()) {
        overdue += consult(judge, &open, session, policy, deadline, &mut report);
    }

    let excused = |finding: &Finding| !finding.blocks && finding.why.is_some() && finding.verdict != Verdict::Supported;
    if session.gaps.lagging && report.claims.iter().any(excused) {
        report.notices.push(Notice::TranscriptLagged);
    }
    report.notices.extend((overdue > 0).then_some(Notice::OutOfTime { unchecked: overdue }));
    report.blocked = report.claims.iter().any(|finding| finding.blocks);
    report.elapsed_ms = started.elapsed().as_millis() as u64;
    report
}

/// An opinion or a lead-in that names nothing has nothing that a log could settle.
fn is_for_the_judge(claim: &Claim) -> bool {
    claim.stance == Stance::Assertion && (wording::is_specific(&claim.plain) || !wording::is_remark(&claim.plain))
}

/// The text that says what a claim is about: the sentence that its opening pronoun points to, or else its heading.
fn context(claim: &Claim) -> Option<&str> {
    let points_back = ["This ", "That ", "These ", "It ", "They "].iter().any(|it| claim.plain.starts_with(it));
    claim.previous.as_deref().filter(|_| points_back).or(claim.context.as_deref())
}

/// An assertion that no rule settled.
struct Open<'a> {
    /// Among the report's findings.
    place: usize,
    claim: &'a Claim,

    leads: Leads,
}

/// Writes the judge's findings into `report`, and returns how many claims the deadline left unchecked.
fn consult(
    judge: &dyn Judge,
    open: &[Open],
    session: &Session,
    policy: &Policy,
    deadline: Option<Instant>,
    report: &mut Report,
) -> usize {
    let query = |it: &Open| Query::new(&it.claim.plain, context(it.claim), &it.leads.evidence);
    let queries: Vec<Query> = open.iter().map(query).collect();
    let index = Index::new(session, policy.max_turns_back, &queries);
    let (close, wide) = (CLOSE.each_of(open.len()), WIDE.each_of(open.len()));
    let mut cases = Vec::new();
    for (Open { claim, leads, .. }, query) in open.iter().zip(&queries).take_while(|_| !has_passed(deadline)) {
        // Without a name or a figure to search by, the lower ranks are little better than chance.
        let wide = if wording::is_specific(&claim.plain) { wide } else { close.max(wide * 2 / 3) };
        let ranking = index.search(query, wide);
        let grounds = Grounds::new(&claim.plain, leads, &ranking, session, policy);
        let (mut first, mut second) = (ranking.excerpt(close), ranking.excerpt(wide));
        if first.is_empty() {
            index.top_up(&mut first, close);
        }
        if grounds.absence.is_some() || ranking.coverage.is_none() || second.is_empty() {
            index.top_up(&mut second, wide);
        }
        cases.push(Case::new(claim, grounds, policy, first, second));
    }

    let hearing = hearing::hold(&mut cases, &index, judge, policy.backend, deadline);
    report.usage.input_tokens = hearing.input_tokens;
    for (open, case) in open.iter().zip(&cases) {
        report.claims[open.place] = case.finding(&index);
    }
    let failed = hearing.failed.iter().filter(|&&place| cases[place].is_open()).count();
    let failure = hearing.failure.filter(|_| failed > 0);
    report.notices.extend(failure.map(|cause| Notice::JudgeFailed { cause, unchecked: failed }));
    report.notices.extend(judge.gpu_passed_over().map(|cause| Notice::GpuPassedOver { cause }));
    open.iter().filter(|it| report.claims[it.place].verdict == Verdict::Unchecked).count() - failed
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

impl Finding {
    fn new(claim: &Claim, verdict: Verdict) -> Self {
        Self {
            text: claim.text.clone(),
            span: [claim.span.start, claim.span.end],
            verdict,
            blocks: false,
            decided_by: None,
            probabilities: None,
            evidence: Vec::new(),
            why: None,
            advice: None,
        }
    }

    fn ruled(claim: &Claim, ruling: Ruling) -> Self {
        let Ruling { verdict, blocks, decided_by, evidence, why, advice } = ruling;
        Self { blocks, decided_by: Some(decided_by), evidence, why, advice, ..Self::new(claim, verdict) }
    }
}
