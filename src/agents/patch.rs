//! The `*** Begin Patch` format of the `apply_patch` tool.

use crate::session::Change;

/// One change per added or deleted file, and one per hunk of an updated file.
pub(super) fn changes(source: &str) -> Vec<(String, Change)> {
    let mut changes = Vec::new();
    let hunk = || Change::Replace { old: String::new(), new: String::new() };
    for line in source.lines() {
        if let Some((verb, path)) = line.strip_prefix("*** ").and_then(|header| header.split_once(": ")) {
            let change = match verb {
                "Add File" => Change::Write { text: String::new() },
                "Delete File" => Change::Delete,
                "Update File" => hunk(),
                "Move to" => {
                    changes.last_mut().into_iter().for_each(|(_, moved)| *moved = Change::Delete);
                    hunk()
                }
                _ => continue,
            };
            changes.push((path.trim().to_owned(), change));
            continue;
        }
        match (changes.last_mut(), line.split_at_checked(1).unwrap_or((" ", line))) {
            (Some((_, Change::Write { text })), ("+", added)) => text.extend([added, "\n"]),
            (Some((path, Change::Replace { old, new })), ("@", _)) if !(old.is_empty() && new.is_empty()) => {
                let path = path.clone();
                changes.push((path, hunk()));
            }
            (Some((_, Change::Replace { old, new })), (mark @ (" " | "-" | "+"), text)) => {
                if mark != "+" {
                    old.extend([text, "\n"]);
                }
                if mark != "-" {
                    new.extend([text, "\n"]);
                }
            }
            _ => {}
        }
    }
    changes
}
