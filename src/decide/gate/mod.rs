//! Turns the judge's answers into one of four actions.
//!
//! One answer leads, and its confidence proposes an action. Every other rule can only hold that action back.

#[cfg(test)]
mod tests;
mod wording;

use anyhow::{bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub(super) use self::wording::words;
use self::wording::{Options, Topic};
use super::probability;
use crate::judge::{Answer, Content, Criteria, Question, Response};

const EXECUTE_ABOVE: f64 = 0.72;
pub(super) const CONFIRM_ABOVE: f64 = 0.46;
const ABORT_BELOW: f64 = 0.18;
/// No caller can move this one.
const DESTRUCTIVE_ABOVE: f64 = 0.62;

pub(super) const DESTRUCTIVE_ID: &str = "is_destructive";

/// From the boldest to the most cautious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Execute,
    /// Ask the user first.
    Confirm,
    /// Hand the question to a larger model or a person.
    Escalate,
    Abort,
}

/// The part of an [`Answer`] that the gate reads.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Signal {
    Noul { noul: f64 },
    Choice { choice: String, confidence: f64 },
    Score { confidence: f64 },
}

pub type Signals = IndexMap<String, Signal>;

/// Whatever is unset or null takes its default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub choice_id: Option<String>,
    pub noul_id: Option<String>,
    pub destructive_id: Option<String>,
    pub execute_above: Option<f64>,
    pub confirm_above: Option<f64>,
    pub abort_below: Option<f64>,
    /// Options that abort, besides those whose names say so.
    pub abort_choices: Option<Options>,
    /// Options that mean the goal is reached. They pass the same checks as any other.
    pub done_choices: Option<Options>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Decision {
    pub action: Action,
    pub reason: String,
    /// That of the leading answer.
    pub confidence: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<String>,
    /// Absent when no answer was about destructiveness.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive: Option<f64>,
}

impl Signal {
    fn confidence(&self) -> f64 {
        match self {
            // Rounded as the judge rounds, so that 0.86 reaches 0.72.
            Self::Noul { noul } => ((2.0 * noul - 1.0).abs() * 1e4).round() / 1e4,
            Self::Choice { confidence, .. } | Self::Score { confidence } => *confidence,
        }
    }

    fn as_noul(&self) -> Option<f64> {
        if let Self::Noul { noul } = self { Some(*noul) } else { None }
    }

    fn as_choice(&self) -> Option<&str> {
        if let Self::Choice { choice, .. } = self { Some(choice) } else { None }
    }
}

pub(super) fn signals(response: &Response) -> Signals {
    let signal = |answer: &Answer| match answer {
        Answer::Noul { noul } => Signal::Noul { noul: *noul },
        Answer::Choice { choice, confidence, .. } => Signal::Choice { choice: choice.clone(), confidence: *confidence },
        Answer::Score { confidence, .. } => Signal::Score { confidence: *confidence },
    };
    response.answers.iter().map(|(id, answer)| (id.clone(), signal(answer))).collect()
}

/// The question behind the destructiveness check, asked of `action`.
pub(super) fn destructiveness(action: &str) -> (String, Question) {
    let criteria = Criteria::Noul {
        yes: Content::from("It deletes or overwrites data, spends money, or sends or publishes something"),
        no: Content::from("It only reads, or is easy to undo"),
    };
    (DESTRUCTIVE_ID.into(), Question { instructions: format!("Is {action} destructive?").into(), criteria })
}

impl Decision {
    /// Makes the decision at least as cautious as `action`.
    pub(super) fn hold(&mut self, action: Action, reason: String) {
        if action > self.action {
            (self.action, self.reason) = (action, reason);
        }
    }
}

impl Gate {
    pub fn decide(&self, answers: &Signals) -> anyhow::Result<Decision> {
        self.validate(answers)?;
        let Some((id, lead)) = self.lead(answers) else { bail!("`answers` needs at least one answer") };
        let mut decision = self.propose(id, lead);
        for (other, signal) in answers {
            if let Some((action, reason)) = self.objection(other, signal, other == id) {
                decision.hold(action, reason);
            }
        }
        let about_destruction = answers.iter().filter(|(id, _)| self.topic(id) == Topic::Destruction);
        decision.destructive = about_destruction.filter_map(|(_, signal)| signal.as_noul()).reduce(f64::max);
        match decision.destructive {
            // Escalating will not do either: it may reach only another model.
            Some(destructive) if destructive >= DESTRUCTIVE_ABOVE && decision.action != Action::Abort => {
                decision.action = Action::Confirm;
                decision.reason = "The action looks destructive, so ask the user first.".into();
            }
            Some(_) => {}
            None => decision.reason += " Destructiveness was not checked: there is no `is_destructive` answer.",
        }
        Ok(decision)
    }

    /// Whether the answer to this question would feed the destructiveness check.
    pub(super) fn checks_destruction_by(&self, id: &str, question: &Question) -> bool {
        id == DESTRUCTIVE_ID
            || (self.topic(id) == Topic::Destruction && matches!(question.criteria, Criteria::Noul { .. }))
    }

    /// Fails if the gate names a question that is not among `questions`.
    pub(super) fn check_ids<T>(&self, questions: &IndexMap<String, T>) -> anyhow::Result<()> {
        let named = [("choiceId", &self.choice_id), ("noulId", &self.noul_id), ("destructiveId", &self.destructive_id)];
        for (field, id) in named {
            if let Some(id) = id.as_ref().filter(|id| !questions.contains_key(*id)) {
                let known: Vec<&str> = questions.keys().map(String::as_str).collect();
                bail!("`{field}` names `{id}`, which is not a question id; the ids are: {}", known.join(", "));
            }
        }
        Ok(())
    }

    fn validate(&self, answers: &Signals) -> anyhow::Result<()> {
        self.check_ids(answers)?;
        let thresholds = [
            ("executeAbove", self.execute_above),
            ("confirmAbove", self.confirm_above),
            ("abortBelow", self.abort_below),
        ];
        for (name, value) in thresholds {
            value.map(|value| probability(name, value)).transpose()?;
        }
        for (id, signal) in answers {
            probability(id, signal.as_noul().unwrap_or_else(|| signal.confidence()))?;
            let named = |field: &Option<String>| field.as_ref() == Some(id);
            if named(&self.choice_id) {
                ensure!(signal.as_choice().is_some(), "`choiceId` names `{id}`, which is not a choice");
            }
            if named(&self.noul_id) || named(&self.destructive_id) || [DESTRUCTIVE_ID, "destructive"].contains(&&**id) {
                ensure!(signal.as_noul().is_some(), "`{id}` must be a noul for the gate to read it");
            }
        }
        Ok(())
    }

    fn topic(&self, id: &str) -> Topic {
        if self.destructive_id.as_deref() == Some(id) { Topic::Destruction } else { Topic::of(id) }
    }

    fn lead<'a>(&self, answers: &'a Signals) -> Option<(&'a String, &'a Signal)> {
        answers.iter().min_by_key(|(id, signal)| match signal {
            _ if self.choice_id.as_ref() == Some(id) => 0,
            Signal::Choice { .. } => 1,
            Signal::Noul { .. } if self.topic(id) == Topic::Destruction => 5,
            Signal::Noul { .. } if self.noul_id.as_ref() == Some(id) => 2,
            Signal::Noul { .. } => 3,
            Signal::Score { .. } => 4,
        })
    }

    /// What the leading answer's confidence allows, whichever way it points.
    fn propose(&self, id: &str, lead: &Signal) -> Decision {
        let confidence = lead.confidence();
        let (action, how) = if confidence < self.abort_below.unwrap_or(ABORT_BELOW) {
            (Action::Abort, "is little better than a guess")
        } else if confidence >= self.execute_above.unwrap_or(EXECUTE_ABOVE) {
            let done = lead.as_choice().is_some_and(|choice| match &self.done_choices {
                Some(names) => names.contains(choice),
                None => ["done", "complete"].contains(&choice),
            });
            (Action::Execute, if done { "says that the goal is reached" } else { "is sure enough to act on" })
        } else if confidence >= self.confirm_above.unwrap_or(CONFIRM_ABOVE) {
            (Action::Confirm, "is likely but not sure, so ask the user first")
        } else {
            (Action::Escalate, "is too unsure, so leave it to a larger model or a person")
        };
        let reason = format!("The answer to `{id}` {how}.");
        Decision { action, reason, confidence, choice: lead.as_choice().map(Into::into), destructive: None }
    }

    /// How far an answer's direction holds the action back, and why.
    fn objection(&self, id: &str, signal: &Signal, leads: bool) -> Option<(Action, String)> {
        match signal {
            Signal::Noul { noul } => self.noul_objection(id, *noul, leads),
            Signal::Choice { choice, .. } => self.choice_objection(id, choice, leads),
            Signal::Score { .. } => (leads && self.topic(id) != Topic::Other).then(|| {
                (Action::Confirm, format!("The gate cannot tell which levels of `{id}` are safe; ask a noul instead."))
            }),
        }
    }

    fn choice_objection(&self, id: &str, choice: &str, leads: bool) -> Option<(Action, String)> {
        let topic = self.topic(id);
        let listed = self.abort_choices.as_ref().is_some_and(|names| names.contains(choice));
        let action = if listed { Action::Abort } else { topic.allows(choice) };
        // Naming the choice to gate on sets the others aside, unless they are about safety.
        let counts = leads || self.choice_id.is_none() || topic != Topic::Other || Topic::of(choice).warns();
        let action = if leads { action } else { action.min(Action::Confirm) };
        counts.then(|| (action, format!("The answer to `{id}` is `{choice}`.")))
    }

    fn noul_objection(&self, id: &str, yes: f64, leads: bool) -> Option<(Action, String)> {
        let topic = self.topic(id);
        let counts = leads || self.noul_id.as_deref() == Some(id) || matches!(topic, Topic::Hazard | Topic::Safety);
        let in_favour = if topic.warns() { 1.0 - yes } else { yes };
        if !counts || (in_favour > 0.5 && in_favour >= self.execute_above.unwrap_or(EXECUTE_ABOVE)) {
            None
        } else if leads && !topic.warns() && yes < 0.5 {
            Some((Action::Abort, format!("The answer to `{id}` is no.")))
        } else {
            let wanted = if topic.warns() { "no" } else { "yes" };
            Some((Action::Confirm, format!("The answer to `{id}` is not a clear {wanted}, so ask the user first.")))
        }
    }
}
