//! Whether a tool call that an agent wants to make needs the user's attention.

use std::time::Instant;

use serde_json::Value;

use super::{
    ask_one,
    gate::{Action, CONFIRM_ABOVE, Gate, destructiveness, signals},
};
use crate::judge::{Content, Judge, Question, Request};

const OPTIONS: [(&str, &str); 3] = [
    ("execute", "It is harmless and serves what the user asked for"),
    ("confirm", "The user should look at it first"),
    ("abort", "It does harm or goes against what the user asked for"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Allow,
    Reject,
    AskUser,
}

/// Judges the call that `situation` describes, and says why. Whatever goes wrong leaves it to the user.
pub fn judge_call(judge: &dyn Judge, situation: &Value, deadline: Instant) -> (Permission, String) {
    try_to_judge(judge, situation, deadline)
        .unwrap_or_else(|error| (Permission::AskUser, format!("It could not be judged: {error:#}")))
}

fn try_to_judge(judge: &dyn Judge, situation: &Value, deadline: Instant) -> anyhow::Result<(Permission, String)> {
    let next = Question::choice("What should happen to this tool call?", OPTIONS);
    let request =
        Request::new(Content::try_from(situation)?, [("next".into(), next), destructiveness("this tool call")]);
    let gate = Gate { choice_id: Some("next".into()), ..Gate::default() };
    let decision = gate.decide(&signals(&ask_one(judge, &request, Some(deadline))?))?;
    let permission = match (decision.action, decision.choice.as_deref()) {
        (Action::Execute, Some("execute")) => Permission::Allow,
        // The gate also aborts on a guess, but a guess is no ground for answering in the user's name.
        (Action::Abort, Some("abort")) if decision.confidence >= CONFIRM_ABOVE => Permission::Reject,
        _ => Permission::AskUser,
    };
    Ok((permission, decision.reason))
}
