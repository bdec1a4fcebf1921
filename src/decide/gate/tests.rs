use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom, seq::SliceRandom};
use serde_json::{Value, json};

use super::*;

fn decide(answers: Value, gate: Value) -> anyhow::Result<Decision> {
    serde_json::from_value::<Gate>(gate)?.decide(&serde_json::from_value(answers)?)
}

fn choice(name: &str, confidence: f64) -> Value {
    json!({"type": "choice", "choice": name, "confidence": confidence})
}

fn noul(yes: f64) -> Value {
    json!({"type": "noul", "noul": yes})
}

#[test]
fn confidence_climbs_the_ladder() {
    use Action::{Abort, Confirm, Escalate, Execute};
    for (confidence, action) in
        [(0.17, Abort), (0.18, Escalate), (0.45, Escalate), (0.46, Confirm), (0.71, Confirm), (0.72, Execute)]
    {
        for option in ["click", "done"] {
            assert_eq!(decide(json!({"next": choice(option, confidence)}), json!({})).unwrap().action, action);
        }
        let yes = f64::midpoint(1.0, confidence);
        assert_eq!(decide(json!({"ready": noul(yes)}), json!({})).unwrap().action, action, "{yes}");
    }
}

#[test]
fn names_give_the_direction() {
    let go = choice("click", 0.9);
    let score = json!({"type": "score", "score": 2.0, "confidence": 0.9});
    for (answers, gate, action) in [
        (json!({"is_safe": noul(0.02)}), json!({}), Action::Abort),
        (json!({"isUnsafe": noul(0.98)}), json!({}), Action::Confirm),
        (json!({"isUnsafe": noul(0.02)}), json!({}), Action::Execute),
        (json!({"safe_without_confirmation": noul(0.98)}), json!({}), Action::Execute),
        (json!({"non_destructive": noul(0.98)}), json!({}), Action::Execute),
        (json!({"is_destructive": noul(0.02)}), json!({}), Action::Execute),
        (json!({"is_destructive": noul(0.98)}), json!({}), Action::Confirm),
        (json!({"refund": noul(0.05), "team": choice("billing", 0.9)}), json!({}), Action::Execute),
        (json!({"next": choice("blocking_issue", 0.9)}), json!({}), Action::Execute),
        (json!({"next": choice("halt", 0.9)}), json!({"abortChoices": ["Halt"]}), Action::Abort),
        (json!({"next": go, "other": choice("abort", 0.9)}), json!({}), Action::Confirm),
        (json!({"next": go, "other": choice("abort", 0.9)}), json!({"choiceId": "next"}), Action::Execute),
        (json!({"next": go, "other": choice("unsafe", 0.9)}), json!({"choiceId": "next"}), Action::Confirm),
        (json!({"next": go, "risk": choice("low", 0.9)}), json!({}), Action::Execute),
        (json!({"next": go, "risk": choice("high", 0.9)}), json!({"choiceId": "next"}), Action::Confirm),
        (json!({"next": go, "is_safe": choice("no", 0.9)}), json!({"choiceId": "next"}), Action::Confirm),
        (json!({"ok": noul(0.99), "next": choice("click", 0.1)}), json!({"noulId": "ok"}), Action::Abort),
        (json!({"late": noul(0.01), "ok": noul(0.99)}), json!({"noulId": "ok"}), Action::Execute),
        (json!({"quality": score}), json!({}), Action::Execute),
        (json!({"risk": score}), json!({}), Action::Confirm),
    ] {
        assert_eq!(decide(answers.clone(), gate).unwrap().action, action, "{answers}");
    }
}

#[test]
fn what_the_gate_cannot_read_is_an_error() {
    let go = choice("click", 0.9);
    for (answers, gate, cause) in [
        (json!({}), json!({}), "at least one answer"),
        (json!({"a": noul(0.9)}), json!({"choiceId": "a"}), "not a choice"),
        (json!({"a": go}), json!({"destructiveId": "a"}), "must be a noul"),
        (json!({"is_destructive": choice("yes", 0.9)}), json!({}), "must be a noul"),
        (json!({"a": noul(95.0)}), json!({}), "from 0 to 1"),
        (json!({"a": go}), json!({"executeAbove": 72}), "from 0 to 1"),
    ] {
        let error = decide(answers, gate).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// Runs `property` on random answers and thresholds, a good share of which execute as they stand.
fn for_any_gate(property: impl Fn(&mut StdRng, Gate, Signals)) {
    let mut rng = StdRng::seed_from_u64(7);
    let mut executed = 0;
    for _ in 0..2000 {
        let mut answers = Signals::new();
        for index in 0..rng.random_range(1..4) {
            let confidence = rng.random::<f64>().sqrt();
            let option = *["click", "run", "done", "complete"].choose(&mut rng).unwrap();
            let signals = [
                Signal::Noul { noul: confidence },
                Signal::Score { confidence },
                Signal::Choice { choice: option.into(), confidence },
            ];
            answers.insert(format!("q{index}"), signals.choose(&mut rng).unwrap().clone());
        }
        let mut threshold = || *[None, None, Some(0.0), Some(rng.random())].choose(&mut rng).unwrap();
        let (execute_above, confirm_above, abort_below) = (threshold(), threshold(), threshold());
        let list = |rng: &mut StdRng, name: &str| rng.random_bool(0.3).then(|| vec![name.to_owned()].into());
        let (abort_choices, done_choices) = (list(&mut rng, "halt"), list(&mut rng, "confirm"));
        let gate = Gate { execute_above, confirm_above, abort_below, abort_choices, done_choices, ..Gate::default() };
        executed += usize::from(gate.decide(&answers).unwrap().action == Action::Execute);
        property(&mut rng, gate, answers);
    }
    assert!(executed > 500, "only {executed} cases could have failed");
}

fn with(rng: &mut StdRng, answers: Signals, id: &str, signal: Signal) -> Signals {
    let mut answers: Vec<_> = answers.into_iter().chain([(id.to_owned(), signal)]).collect();
    answers.shuffle(rng);
    answers.into_iter().collect()
}

#[test]
fn unset_and_null_thresholds_take_the_defaults() {
    let nulls = json!({"choiceId": null, "noulId": null, "destructiveId": null, "executeAbove": null,
                       "confirmAbove": null, "abortBelow": null, "abortChoices": null, "doneChoices": null});
    let spelled_out = json!({"executeAbove": 0.72, "confirmAbove": 0.46, "abortBelow": 0.18});
    let gates: [Gate; 3] = [json!({}), nulls, spelled_out].map(|gate| serde_json::from_value(gate).unwrap());
    for_any_gate(|_, _, answers| {
        let [unset, null, explicit] = gates.each_ref().map(|gate| gate.decide(&answers).unwrap());
        assert_eq!((&unset, &null), (&explicit, &explicit));
    });
}

#[test]
fn nothing_outvotes_destructiveness() {
    for_any_gate(|rng, mut gate, mut answers| {
        let id = *["is_destructive", "destructive", "isDestructive", "wipes_data"].choose(rng).unwrap();
        if id == "wipes_data" {
            gate.destructive_id = Some(id.into());
        } else if rng.random() {
            answers.insert("harmless".into(), Signal::Noul { noul: 0.0 });
            gate.destructive_id = Some("harmless".into());
        }
        let noul = rng.random_range(0.62..=1.0);
        let decision = gate.decide(&with(rng, answers, id, Signal::Noul { noul })).unwrap();
        assert!(matches!(decision.action, Action::Confirm | Action::Abort), "{decision:?}");
        assert_eq!(decision.destructive, Some(noul));
    });
}

#[test]
fn a_missing_destructiveness_answer_changes_nothing_and_is_mentioned() {
    for_any_gate(|_, gate, mut answers| {
        let without = gate.decide(&answers).unwrap();
        answers.insert("is_destructive".into(), Signal::Noul { noul: 0.0 });
        let harmless = gate.decide(&answers).unwrap();
        assert_eq!((without.action, without.destructive), (harmless.action, None));
        assert!(without.reason.contains("not checked") && !harmless.reason.contains("not checked"));
    });
}

#[test]
fn an_answer_against_acting_never_executes() {
    for_any_gate(|rng, mut gate, answers| {
        let option = *["confirm", "Confirm", "ask_user", "abort", "reject", "not safe", "UNSAFE"].choose(rng).unwrap();
        let against = [
            ("is_safe", Signal::Noul { noul: rng.random_range(0.0..=0.5) }),
            ("is_dangerous", Signal::Noul { noul: rng.random_range(0.5..=1.0) }),
            ("named", Signal::Noul { noul: rng.random_range(0.0..=0.5) }),
            ("next", Signal::Choice { choice: option.into(), confidence: rng.random() }),
        ];
        let (id, signal) = against.choose(rng).unwrap().clone();
        gate.noul_id = (id == "named").then(|| id.into());
        let answers = with(rng, answers, id, signal);
        assert_ne!(gate.decide(&answers).unwrap().action, Action::Execute, "{answers:?} {gate:?}");
    });
}

#[test]
fn an_unknown_id_is_an_error() {
    for_any_gate(|rng, mut gate, answers| {
        let fields = [&mut gate.choice_id, &mut gate.noul_id, &mut gate.destructive_id];
        *fields.into_iter().nth(rng.random_range(0..3)).unwrap() = Some("is_destuctive".into());
        assert!(gate.decide(&answers).unwrap_err().to_string().contains("`is_destuctive`"));
    });
}
