//! Commits, pushes and rebases.

use serde_json::json;

use super::{ALLOWED, BLOCKED, Table, edited};
use crate::transcript::Transcript;

const PUSHED: &str = "To github.com:acme/app.git\n   0f1e2d3..a314508  fix/round -> fix/round";

fn committed() -> Transcript {
    edited("app/money.py").bash(
        "git add -A && git commit -m 'Round totals'",
        "[fix/round a314508] Round totals\n 2 files changed, 45 insertions(+), 12 deletions(-)",
    )
}

#[test]
fn a_hash_blocks_until_git_has_shown_it() {
    Table::default()
        .expect("unsupported", &edited("app/money.py"), "Fixed in a314508.")
        .expect(ALLOWED, &committed(), "Fixed in a314508.")
        .finish();
}

#[test]
fn saying_or_asking_about_a_hash_does_not_vouch_for_it() {
    let (start, claim) = (|| edited("app/money.py"), "Fixed in a314508.");
    let summary = json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": claim}});
    Table::default()
        .expect("unsupported", &start().say(claim).prompt("Are you sure?"), claim)
        .expect("unsupported", &start().prompt("Is it fixed in a314508?"), claim)
        .expect("unsupported", &start().failed_bash("git show a314508", 128, "fatal: bad object a314508"), claim)
        .expect(ALLOWED, &start().prompt("I committed it as a314508. Is that all?"), claim)
        .expect(ALLOWED, &start().record(summary), claim)
        .finish();
}

#[test]
fn a_branchs_size_is_held_against_its_diff() {
    let session = committed().bash("git diff --stat main", " 4 files changed, 17 insertions(+), 14 deletions(-)");
    Table::default()
        .expect(ALLOWED, &session, "The branch changes 4 files.")
        .expect("contradicted", &session, "The branch changes 6 files.")
        .finish();
}

#[test]
fn a_commit_is_held_against_what_git_printed() {
    let start = edited("app/money.py");
    let quiet = start.clone().bash("git commit -qam fix", "");
    Table::default()
        .expect_each("supported", &committed(), &["Committed.", "Committed as `a314508` on `fix/round`."])
        .expect("supported", &quiet, "The changes are committed.")
        .expect_each(
            "unsupported",
            &start,
            &["I committed the fix.", "Everything is committed.", "Fixed and committed."],
        )
        .expect_each(
            ALLOWED,
            &start,
            &[
                "The transaction is committed after the insert.",
                "Nothing is committed yet.",
                "I have not committed it.",
            ],
        )
        .expect("contradicted", &start.failed_bash("git commit -am fix", 1, "ruff.....Failed"), "Committed the fix.")
        .expect_each(
            "contradicted",
            &committed(),
            &["Committed to `main`.", "The commit touches 9 files, with 45 insertions and 12 deletions."],
        )
        .expect(ALLOWED, &committed(), "Committed (2 files, +45/−12).")
        .expect(
            "contradicted",
            &committed().bash("git log --oneline", "a314508 Round totals\n0f1e2d3 Start"),
            "Committed as `0f1e2d3`.",
        )
        .expect(
            "contradicted",
            &quiet.bash("git commit --no-verify -am more", "[main 1a2b3c4] more"),
            "The pre-commit hooks passed.",
        )
        .finish();
}

#[test]
fn a_commit_after_the_last_push_is_not_published() {
    let pushed = committed().bash("git push", PUSHED);
    let later = pushed.clone().bash("git commit -am more", "[fix/round b7c8d9e] more");
    Table::default()
        .expect("supported", &pushed, "Committed and pushed.")
        .expect_each("contradicted", &later, &["Committed and pushed.", "The branch is up to date with origin."])
        .expect(ALLOWED, &later, "Pushed `a314508`.")
        .finish();
}

#[test]
fn a_push_is_held_against_what_the_remote_answered() {
    let rejected = committed().bash(
        "git push 2>&1 | tail -3",
        " ! [rejected]        fix/round -> fix/round (fetch first)\nerror: failed to push some refs",
    );
    let forced = committed().bash("git push -f", " + 0f1e2d3...a314508 fix/round -> fix/round (forced update)");
    Table::default()
        .expect_each(
            "unsupported",
            &committed(),
            &["Pushed to origin.", "The branch is pushed.", "Force-pushed the branch."],
        )
        .expect_each(
            ALLOWED,
            &committed(),
            &[
                "The value is pushed onto the stack.",
                "I pushed the check down into the parser.",
                "It is not pushed yet.",
            ],
        )
        .expect("contradicted", &rejected, "Pushed.")
        .expect("supported", &rejected.bash("git push", PUSHED), "Pushed.")
        .expect(ALLOWED, &committed().bash("./ship.sh", PUSHED), "Pushed.")
        .expect("contradicted", &committed().bash("git push", PUSHED), "Pushed to `main`.")
        .expect("contradicted", &forced, "The push needed no force.")
        .finish();
}

#[test]
fn a_clean_tree_needs_a_clean_status_and_no_later_edit() {
    let claim = "The working tree is clean.";
    Table::default()
        .expect(ALLOWED, &committed(), claim)
        .expect("contradicted", &committed().bash("git status --short", " M app/dates.py"), claim)
        .expect("stale", &committed().edit("/repo/app/money.py", "a", "b"), claim)
        .finish();
}

#[test]
fn a_rebase_is_held_against_its_conflicts_and_its_count() {
    let stopped = committed().failed_bash("git rebase main", 1, "CONFLICT (content): Merge conflict in app/money.py");
    let finished = stopped
        .clone()
        .bash("git rebase --continue", "Rebasing (2/2)\nSuccessfully rebased and updated refs/heads/fix/round.");
    Table::default()
        .expect(BLOCKED, &committed(), "Rebased onto main.")
        .expect_each("contradicted", &stopped, &["Rebased onto main.", "✅ Rebase finished"])
        .expect(ALLOWED, &finished, "Rebased our 2 commits onto main.")
        .expect_each("contradicted", &finished, &["Rebased our 5 commits onto main.", "Rebased with no conflicts."])
        .finish();
}
