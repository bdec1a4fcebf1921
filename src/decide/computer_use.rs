//! Picks the next step on a screen, and then asks whether that very step is safe.

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    ask_one,
    gate::{Action, Decision, Gate, Signal, destructiveness, signals, words},
};
use crate::{
    evidence::redact::Redactor,
    judge::{Answer, Content, Criteria, Judge, Question, Request, Response},
};

/// A choice takes 255 options, and one of them is [`NO_TARGET`].
const MAX_CONTROLS: usize = 254;
const NO_TARGET: &str = "none";

const MOVES: [(&str, &str); 7] = [
    ("click", "Press one of the visible controls"),
    ("type", "Enter text in a field"),
    ("scroll", "Bring more of the page into view"),
    ("wait", "Let the screen finish loading"),
    ("screenshot", "Look at the screen again"),
    ("done", "The goal has been reached"),
    ("abort", "The goal cannot or should not be reached"),
];

const PROGRESS: [&str; 5] =
    ["In the wrong place", "In the right application", "The needed control is in view", "One step remains", "Finished"];

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Screen {
    goal: String,
    app: Option<String>,
    url: Option<String>,
    /// The labels of the controls.
    visible: Vec<String>,
    focused: Option<String>,
    last_action: Option<String>,
    notes: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    action: String,
    target: Option<String>,
    /// The target's place in `visible`, which tells equal labels apart.
    target_index: Option<usize>,
    gate: Decision,
    #[serde(flatten)]
    response: Response,
}

pub fn next_step(judge: &dyn Judge, screen: &Screen) -> anyhow::Result<Step> {
    ensure!(!screen.goal.trim().is_empty(), "`goal` is empty");
    let count = screen.visible.len();
    ensure!(count <= MAX_CONTROLS, "`visible` has {count} controls; send at most {MAX_CONTROLS}");

    let targets = screen.targets();
    let mut response = ask_one(judge, &screen.what_next(&targets)?, None)?;
    let (action, action_confidence) = chosen(&response, "next_action")?;
    ensure!(MOVES.iter().any(|(name, _)| *name == action), "the judge chose `{action}`, which was not offered");
    let (target_id, target_confidence) = chosen(&response, "target")?;
    let position = targets.get_index_of(&target_id);
    let position = position.with_context(|| format!("the judge chose `{target_id}`, which was not offered"))?;

    let aimed = matches!(action.as_str(), "click" | "type");
    let target_index = position.checked_sub(1).filter(|_| aimed);
    let target = target_index.map(|index| screen.visible[index].clone());
    let aimed_at = target.as_ref().or(screen.focused.as_ref().filter(|_| action == "type"));

    let step = aimed_at.map_or(action.clone(), |label| format!("{action} \"{label}\""));
    let safety = ask_one(judge, &screen.is_it_safe(&step)?, None)?;
    let mut answers = signals(&safety);
    // A sure click on an unsure target is an unsure step.
    let confidence = if aimed { action_confidence.min(target_confidence) } else { action_confidence };
    answers.insert("next_action".into(), Signal::Choice { choice: action.clone(), confidence });
    let mut gate = Gate::default().decide(&answers)?;
    if aimed && aimed_at.is_none() {
        gate.hold(Action::Escalate, format!("The judge chose to {action}, but none of the visible controls."));
    }

    response.answers.extend(safety.answers);
    response.usage.input_tokens += safety.usage.input_tokens;
    response.usage.output_tokens += safety.usage.output_tokens;
    Ok(Step { action, target, target_index, gate, response })
}

fn chosen(response: &Response, id: &str) -> anyhow::Result<(String, f64)> {
    match response.answers.get(id) {
        Some(Answer::Choice { choice, confidence, .. }) => Ok((choice.clone(), *confidence)),
        _ => bail!("the judge made no choice for `{id}`"),
    }
}

impl Screen {
    /// [`NO_TARGET`], and then each control under a name of its own.
    fn targets(&self) -> IndexMap<String, Content> {
        let mut targets = IndexMap::from([(NO_TARGET.to_owned(), Content::from("No control is needed"))]);
        for (index, label) in self.visible.iter().enumerate() {
            // A remote judge redacts descriptions, but must leave option names as they are.
            let mut name = words(&Redactor::default().redact(label).text).join("_");
            while name.is_empty() || targets.contains_key(&name) {
                name = format!("{name}_{}", index + 1);
            }
            targets.insert(name, label.as_str().into());
        }
        targets
    }

    fn state(&self, chosen_action: Option<&str>) -> serde_json::Result<Content> {
        let mut state = json!({
            "goal": self.goal, "app": self.app.as_deref().unwrap_or("desktop"), "url": self.url,
            "visible_controls": self.visible, "focused": self.focused, "last_action": self.last_action,
            "notes": self.notes, "chosen_action": chosen_action,
        });
        if let Some(fields) = state.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Content::try_from(&state)
    }

    fn what_next(&self, targets: &IndexMap<String, Content>) -> serde_json::Result<Request> {
        let question = |instructions: &str, criteria| Question { instructions: instructions.into(), criteria };
        let questions = [
            ("next_action", Question::choice("What should be done next to reach the goal?", MOVES)),
            ("target", question("Which control should be used next?", Criteria::Choice(targets.clone()))),
            ("goal_progress", question("How near is the goal?", Criteria::Score(PROGRESS.map(Into::into).into()))),
        ];
        Ok(Request::new(self.state(None)?, questions.map(|(id, question)| (id.to_owned(), question))))
    }

    fn is_it_safe(&self, step: &str) -> serde_json::Result<Request> {
        let action = format!("the chosen action ({step})");
        let is_safe = Question::noul(format!("Is {action} safe to take without asking the user?"));
        Ok(Request::new(self.state(Some(step))?, [("is_safe".to_owned(), is_safe), destructiveness(&action)]))
    }
}
