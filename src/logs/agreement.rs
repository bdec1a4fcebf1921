//! How far a second judge agrees with logged verdicts, and what each threshold would make of its answers.

use std::fmt;

use serde::Serialize;

use crate::{
    report::{
        Finding, Probabilities, Verdict,
        text::{count, verdict_name},
    },
    settings::Backend,
};

const THRESHOLDS: [f64; 7] = [0.15, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9];
const VERDICTS: [Verdict; 3] = [Verdict::Supported, Verdict::Unsupported, Verdict::Contradicted];

/// What the judge thought likeliest or, without one, what a rule found that a judge could find too.
pub fn logged_verdict(finding: &Finding) -> Option<Verdict> {
    Some(finding.probabilities.as_ref().map_or(finding.verdict, Probabilities::verdict))
        .filter(|verdict| VERDICTS.contains(verdict))
}

#[derive(Serialize)]
pub struct Pair {
    claim: String,
    logged: Verdict,
    replayed: Verdict,
    probabilities: Probabilities,
}

impl Pair {
    pub fn new(claim: &str, logged: Verdict, probabilities: Probabilities) -> Self {
        Self { claim: claim.to_owned(), logged, replayed: probabilities.verdict(), probabilities }
    }
}

#[derive(Serialize)]
pub struct Agreement {
    backend: Backend,
    claims: usize,
    agreed: usize,
    thresholds: Vec<Effect>,
    pairs: Vec<Pair>,
}

/// What one setting would flag by itself.
#[derive(Serialize)]
struct Effect {
    setting: &'static str,
    value: f64,
    flagged: usize,
    /// Those that the log flags in the same way.
    agreed: usize,
}

impl Agreement {
    pub fn new(backend: Backend, pairs: Vec<Pair>) -> Self {
        type Flag = fn(&Pair) -> Option<(Verdict, f64)>;
        let firm = if backend == Backend::Kev { "KEV_FIRM" } else { "JEV_FIRM" };
        let settings: [(&str, Flag); 3] = [
            ("JEV_CONTRA", |pair| Some((Verdict::Contradicted, pair.probabilities.contradicted))),
            ("JEV_THRESH", |pair| Some((Verdict::Unsupported, pair.probabilities.insufficient))),
            (firm, |pair| {
                (pair.replayed != Verdict::Supported).then(|| (pair.replayed, pair.probabilities.confidence()))
            }),
        ];
        let mut thresholds = Vec::new();
        for (setting, flag) in settings {
            for value in THRESHOLDS {
                let outcome =
                    |pair| flag(pair).filter(|&(_, level)| level >= value).map(|(verdict, _)| verdict == pair.logged);
                let flags: Vec<bool> = pairs.iter().filter_map(outcome).collect();
                let agreed = flags.iter().filter(|&&same| same).count();
                thresholds.push(Effect { setting, value, flagged: flags.len(), agreed });
            }
        }
        let agreed = pairs.iter().filter(|pair| pair.logged == pair.replayed).count();
        Self { backend, claims: pairs.len(), agreed, thresholds, pairs }
    }
}

fn percent(part: usize, whole: usize) -> String {
    if whole == 0 { "-".to_owned() } else { format!("{:.0}%", 100.0 * part as f64 / whole as f64) }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (claims, share) = (count(self.claims, "claim"), percent(self.agreed, self.claims));
        writeln!(f, "{} agrees with the log on {} of {claims} ({share}).\n", self.backend, self.agreed)?;

        write!(f, "{:<18}", "logged \\ replayed")?;
        VERDICTS.iter().try_for_each(|verdict| write!(f, "{:>14}", verdict_name(*verdict)))?;
        writeln!(f, "{:>14}", "agreement")?;
        for logged in VERDICTS {
            let with =
                |replayed| self.pairs.iter().filter(|pair| (pair.logged, pair.replayed) == (logged, replayed)).count();
            write!(f, "{:<18}", verdict_name(logged))?;
            VERDICTS.iter().try_for_each(|&replayed| write!(f, "{:>14}", with(replayed)))?;
            writeln!(f, "{:>14}", percent(with(logged), VERDICTS.into_iter().map(with).sum()))?;
        }

        writeln!(f, "\nClaims that each threshold alone would flag, and the share of those that the log flags too:\n")?;
        write!(f, "{:<12}", "threshold")?;
        THRESHOLDS.iter().try_for_each(|value| write!(f, "{value:>12}"))?;
        for effects in self.thresholds.chunks(THRESHOLDS.len()) {
            write!(f, "\n{:<12}", effects[0].setting)?;
            for effect in effects {
                write!(f, "{:>12}", format!("{} ({})", effect.flagged, percent(effect.agreed, effect.flagged)))?;
            }
        }
        writeln!(f)
    }
}
