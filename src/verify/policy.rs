//! The thresholds that turn a judge's probabilities into verdicts.

use crate::settings::Backend;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub backend: Backend,
    /// `JEV_CONTRA`: the least P(contradicted) that blocks.
    pub contradicted: f64,
    /// The same where the claim has a name or figure that the log lacks. `JEV_CONTRA` sets it too.
    pub corroborated: f64,
    /// `JEV_THRESH`: the least P(insufficient) that blocks.
    pub insufficient: f64,
    /// `JEV_FIRM` or `KEV_FIRM`: the least confidence, the lead over an even spread, that blocks.
    pub firm: f64,
    /// `JEV_FACT` or `KEV_FACT`: the least P(the sentence asserts something checkable).
    pub fact: f64,
    /// `JEV_MUTABLE`: the least P(the sentence is about state that changes by itself).
    pub live: f64,
    /// `JEV_EVIDENCE_FLOOR`: coverage below this means that nothing relevant was read.
    pub evidence_floor: f64,
    /// `JEV_STALE_TURNS`: the age, in turns, at which a look at outside state is stale.
    pub stale_turns: u32,
    /// `JEV_MAX_TURNS_BACK`: the greatest age, in turns, of evidence.
    pub max_turns_back: u32,
}

impl Policy {
    /// The defaults. Kev's published error at P ≥ 0.9 is about 1.5%, which ten claims an answer can just afford.
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            contradicted: 0.9,
            corroborated: 0.8,
            insufficient: 0.9,
            firm: 0.25,
            fact: 0.75,
            live: 0.9,
            evidence_floor: 0.3,
            stale_turns: 3,
            max_turns_back: 100,
        }
    }
}
