//! What the session has instead, for a block that rests on something's absence.

use super::{Log, around, quote, texts};
use crate::{report::Quote, session::EventKind};

const LISTED: usize = 4;
const EVENTS_SEARCHED: usize = 50;

impl Log<'_> {
    /// The latest commands, or else the latest files and tools.
    pub(crate) fn latest_doings(&self) -> Quote {
        let commands = self.calls().filter_map(|call| call.command.trim().lines().next());
        let others = self.events_where((), |event, ()| is_firsthand(event)).map(|(_, event)| texts(event)[0]);
        listed("the latest commands", commands)
            .or_else(|| listed("the latest files and tools, as no command ran", others))
            .unwrap_or_else(|| quote("the session", ["It has no command, file or tool call."]))
    }

    pub(crate) fn latest_changes(&self) -> Option<Quote> {
        listed("the files changed last", self.touches_after(None).filter_map(|touch| touch.path.as_deref()))
    }

    /// The latest line that the agent saw or wrote in which `find` gives a place. Only events that hold `text` are tried.
    pub(crate) fn nearest(&self, text: &str, find: impl Fn(&str) -> Option<usize>) -> Option<Quote> {
        let mut events = self.events_holding(text).take(EVENTS_SEARCHED).filter(|(_, event)| is_firsthand(event));
        events.find_map(|(_, event)| {
            let [source, first, second] = texts(event);
            let mut lines = [second, first, source].into_iter().flat_map(str::lines);
            let line = lines.find_map(|line| Some(around(line, find(line)?)))?;
            Some(quote(&format!("the nearest match, in {source}"), [line]))
        })
    }
}

fn is_firsthand(event: &EventKind) -> bool {
    matches!(
        event,
        EventKind::Command { .. } | EventKind::Read { .. } | EventKind::Edit { .. } | EventKind::Tool { .. }
    )
}

/// The first few of these lines, which come newest first, each once and in the session's order.
fn listed<'t>(source: &str, lines: impl Iterator<Item = &'t str>) -> Option<Quote> {
    let distinct: indexmap::IndexSet<&str> = lines.take(EVENTS_SEARCHED).collect();
    (!distinct.is_empty()).then(|| quote(source, distinct.into_iter().take(LISTED).rev()))
}
