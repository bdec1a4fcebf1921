//! A hook may start before its agent has written the turn's last records. This waits for them, briefly.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};

use crate::{
    agents::{self, Answer, LastWords, Stop, Transcript},
    report::{Notice, Report, Verdict},
    session::{Actor, Event, EventKind, Session},
};

const POLL: Duration = Duration::from_millis(20);

pub(super) struct Ending {
    pub session: Session,
    pub answer: String,
    /// Tells this turn from the session's others.
    pub turn: String,
    pub missing: Missing,
}

/// What the transcript is known to lack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    Nothing,
    Answer,
    /// The rest of some work under way, such as a tool's result.
    Work,
    /// A record of this turn, at this line, which cannot be read.
    Line(u64),
}

impl Missing {
    fn wait(self) -> Duration {
        Duration::from_secs(match self {
            Self::Nothing | Self::Line(_) => 0,
            Self::Answer => 1,
            Self::Work => 2,
        })
    }

    /// Lets through what the missing part of the transcript might bear out.
    pub(super) fn excuse(self, report: &mut Report) {
        let is_excused = |verdict| match self {
            Self::Nothing => false,
            Self::Answer => !matches!(verdict, Verdict::Contradicted | Verdict::Unverified),
            // Even a failure that is in the log may have been put right since.
            Self::Work | Self::Line(_) => true,
        };
        let notice = if let Self::Line(line) = self { Notice::DamagedLine { line } } else { Notice::TranscriptLagged };
        for claim in report.claims.iter_mut().filter(|claim| claim.blocks && is_excused(claim.verdict)) {
            claim.blocks = false;
            if !report.notices.contains(&notice) {
                report.notices.push(notice.clone());
            }
        }
        report.blocked = report.claims.iter().any(|claim| claim.blocks);
    }
}

/// None if the agent stopped without a word.
pub(super) fn ending(stop: &Stop, deadline: Instant) -> anyhow::Result<Option<Ending>> {
    let path = stop.transcript.as_deref().context("the agent named no transcript, so it is not saving this session")?;
    let now = Instant::now();
    let (transcript, missing) = loop {
        let size = length(path);
        let transcript = agents::read(path)?;
        // After a prompt or an edit an agent usually has more to run.
        let last = transcript.session.events.last().map(|event| &event.kind);
        let mid_work = matches!(last, Some(EventKind::Prompt { .. } | EventKind::Edit { .. }));
        let missing = match (ends_with(&transcript, &stop.words), transcript.awaits_result || mid_work) {
            (true, _) => Missing::Nothing,
            (false, false) => Missing::Answer,
            (false, true) => Missing::Work,
        };
        let give_up = now + missing.wait().min(deadline.saturating_duration_since(now) / 2);
        if size.is_none() || !changes(path, size, give_up) {
            break (transcript, missing);
        }
    };

    let caught_up = missing == Missing::Nothing;
    let logged = transcript.closing.as_ref().filter(|_| caught_up);
    let answer = match (&stop.words, logged) {
        (LastWords::Answer(text), None | Some(Answer { handed_in: false, .. }))
        | (LastWords::WholeTurn(text), None)
        | (_, Some(Answer { text, .. })) => text.clone(),
        (LastWords::Nothing, None) => return Ok(None),
        (LastWords::Unknown, None) => bail!("the transcript {} does not end with an answer", path.display()),
    };
    let this_turn = transcript.prompt_line..logged.map_or(0, |answer| answer.line);
    let missing = transcript.damaged_line.filter(|line| this_turn.contains(line)).map_or(missing, Missing::Line);
    let turn = stop.turn.clone().unwrap_or_else(|| turn_name(&transcript));
    let mut session = if caught_up { transcript.session } else { transcript.into_session_before(&answer) };
    session.gaps.lagging = !caught_up;
    session.events.extend(stop.background_tasks.iter().map(|task| Event {
        turn: session.turn,
        actor: Actor::Agent,
        kind: EventKind::Notice { source: "background task".into(), text: task.clone() },
    }));
    Ok(Some(Ending { session, answer, turn, missing }))
}

fn ends_with(transcript: &Transcript, words: &LastWords) -> bool {
    match (words, &transcript.closing) {
        (LastWords::Nothing, _) | (LastWords::Unknown, Some(_)) => true,
        (_, None) => false,
        (LastWords::Answer(said) | LastWords::WholeTurn(said), Some(logged)) => {
            // Hosts join a message's blocks in their own ways, so one text need only end with the other.
            let backwards = |text| str::chars(text).rev().filter(|c| !c.is_whitespace());
            logged.handed_in || backwards(said).zip(backwards(&logged.text)).all(|(a, b)| a == b)
        }
    }
}

fn length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

fn changes(path: &Path, size: Option<u64>, give_up: Instant) -> bool {
    while Instant::now() < give_up {
        thread::sleep(POLL);
        if length(path) != size {
            return true;
        }
    }
    false
}

fn turn_name(transcript: &Transcript) -> String {
    let this_turn = transcript.session.events.iter().filter(|event| event.turn == transcript.session.turn);
    let prompt = this_turn.take(1).find_map(|event| match &event.kind {
        EventKind::Prompt { text } => Some(text.as_str()),
        _ => None,
    });
    format!("{} {}", transcript.prompt_line, prompt.unwrap_or_default())
}
