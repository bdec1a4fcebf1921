//! Subagents: each report is preceded by what the subagent really did, when its log can be found.

use rustc_hash::FxHashMap;

use super::Claude;
use crate::{
    agents::{
        call::Call,
        content::{without_element, word_after},
        folder::Folder,
        json::Object,
        limits,
        lines::Lines,
        read_on,
        recorder::Recorder,
    },
    session::{Event, EventKind, Outcome, SubagentLog},
};

#[derive(Default)]
pub(super) struct Subagents {
    /// Old versions write a subagent's records into the same file; this one has some.
    pub wrote_inline: bool,
    descriptions: FxHashMap<String, String>,
    /// Each one's events that are not in the session yet: a subagent that is resumed works on and reports again.
    unreported: FxHashMap<String, std::vec::IntoIter<Event>>,
    by_call: Option<FxHashMap<String, String>>,
    /// The subagents whose logs led to this one.
    ancestors: Vec<String>,
}

impl Subagents {
    pub(super) fn is_known(&self, id: &str) -> bool {
        self.descriptions.contains_key(id)
    }

    pub(super) fn forget_adopted(&mut self) {
        self.unreported.clear();
    }
}

impl Claude {
    pub(super) fn delegated(
        &mut self,
        call_id: &str,
        description: String,
        output: String,
        details: &Object,
        recorder: &mut Recorder,
    ) {
        let trailer = output.rfind("agentId: ").filter(|&at| at == 0 || output[..at].ends_with('\n'));
        let id = (details.get("agentId").text().map(Into::into))
            .or_else(|| Some(word_after(&output[trailer?..], "agentId: ")?.to_owned()))
            .or_else(|| self.started_by(call_id));
        if let Some(id) = &id {
            self.subagents.descriptions.insert(id.clone(), description.clone());
        }
        if details.text("status") == "async_launched" || output.starts_with("Async agent launched") {
            recorder.complete(Call::Delegate { description }, output, Outcome::Pending);
        } else {
            let text = without_element(output[..trailer.unwrap_or(output.len())].trim_end().into(), "usage");
            self.report(id.as_deref(), Some(description), text, recorder);
        }
    }

    pub(super) fn report(&mut self, id: Option<&str>, title: Option<String>, text: String, recorder: &mut Recorder) {
        let has_file = id.and_then(|id| self.adopt(id, &text, recorder)).is_some();
        let log =
            if has_file || self.subagents.wrote_inline { SubagentLog::Included } else { SubagentLog::Unavailable };
        let description = id.and_then(|id| self.subagents.descriptions.get(id).cloned()).or(title).unwrap_or_default();
        recorder.push(EventKind::SubagentReport { description, text, log });
    }

    fn started_by(&mut self, call_id: &str) -> Option<String> {
        let find = || self.folder.iter().flat_map(Folder::subagents_by_call).collect();
        self.subagents.by_call.get_or_insert_with(find).get(call_id).cloned()
    }

    /// Takes over the work that led to `report`. None if the subagent's log cannot be read.
    fn adopt(&mut self, id: &str, report: &str, recorder: &mut Recorder) -> Option<()> {
        let mut events = self.subagents.unreported.remove(id).or_else(|| Some(self.read_log(id)?.into_iter()))?;
        let resumption = events.as_slice().windows(2).position(|pair| match (&pair[0].kind, &pair[1].kind) {
            (EventKind::Said { text }, EventKind::Prompt { .. }) => text.trim() == report.trim(),
            _ => false,
        });
        recorder.adopt(events.by_ref().take(resumption.map_or(usize::MAX, |said| said + 1)));
        self.subagents.unreported.insert(id.into(), events);
        Some(())
    }

    fn read_log(&self, id: &str) -> Option<Vec<Event>> {
        let ancestors = &self.subagents.ancestors;
        if ancestors.len() == limits::SUBAGENT_DEPTH || ancestors.iter().any(|ancestor| ancestor == id) {
            return None;
        }
        let lines = Lines::open(&self.folder.as_ref()?.subagent_log(id)?).ok()?;
        let mut reader = Self::new(self.folder.clone());
        reader.subagents.ancestors = [ancestors, &[id.to_owned()][..]].concat();
        let events = read_on(&mut reader, lines, Recorder::new(&mut |_| {})).ok()?.session.events;
        (!events.is_empty()).then_some(events)
    }
}

/// A message from another session, which is that agent's word and no more.
pub(super) fn message(text: String, recorder: &mut Recorder) {
    recorder.stop();
    let description = "message from another agent".into();
    recorder.push(EventKind::SubagentReport { description, text, log: SubagentLog::Unavailable });
}
