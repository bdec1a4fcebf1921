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
    session::{Actor, Event, EventKind, Session},
};

const LONGEST_WAIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

pub(super) struct Ending {
    pub session: Session,
    pub answer: String,
    /// Tells this turn from the session's others.
    pub turn: String,
}

/// None if the agent stopped without a word.
pub(super) fn ending(stop: &Stop, deadline: Instant) -> anyhow::Result<Option<Ending>> {
    let path = stop.transcript.as_deref().context("the agent named no transcript, so it is not saving this session")?;
    let now = Instant::now();
    let give_up = now + LONGEST_WAIT.min(deadline.saturating_duration_since(now) / 2);
    let (transcript, caught_up) = loop {
        let size = length(path);
        let transcript = agents::read(path)?;
        let caught_up = ends_with(&transcript, &stop.words);
        if caught_up || size.is_none() || !changes(path, size, give_up) {
            break (transcript, caught_up);
        }
    };

    let logged = transcript.closing.as_ref().filter(|_| caught_up);
    let answer = match (&stop.words, logged) {
        (LastWords::Answer(text), None | Some(Answer { handed_in: false, .. }))
        | (LastWords::WholeTurn(text), None)
        | (_, Some(Answer { text, .. })) => text.clone(),
        (LastWords::Nothing, None) => return Ok(None),
        (LastWords::Unknown, None) => bail!("the transcript {} does not end with an answer", path.display()),
    };
    let turn = stop.turn.clone().unwrap_or_else(|| turn_name(&transcript));
    let mut session = if caught_up { transcript.session } else { transcript.into_session_before(&answer) };
    session.gaps.lagging = !caught_up;
    session.events.extend(stop.background_tasks.iter().map(|task| Event {
        turn: session.turn,
        actor: Actor::Agent,
        kind: EventKind::Notice { source: "background task".into(), text: task.clone() },
    }));
    Ok(Some(Ending { session, answer, turn }))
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
