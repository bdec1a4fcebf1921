//! State and actions outside the repository.

use serde_json::json;

use super::{ALLOWED, BLOCKED, Table, edited, finding_in};
use crate::{sandbox::Sandbox, transcript::Transcript};

fn turns_later(session: Transcript, turns: usize) -> Transcript {
    (0..turns).fold(session, |session, _| session.say("Done.").prompt("Tidy the parser"))
}

fn viewed() -> Transcript {
    edited("app/money.py").bash("gh pr view 94 --json state", "{\"state\":\"OPEN\"}")
}

#[test]
fn an_old_look_at_a_pull_request_does_not_vouch_for_it_after_a_push() {
    let pushed = viewed().bash("git push", "   0f1e2d3..a314508  fix -> fix");
    let claim = "It is on the PR and CI is green.";
    Table::default()
        .expect("stale", &pushed, claim)
        .expect(ALLOWED, &pushed.clone().bash("gh pr checks 94", "test\tpass\t1m2s"), claim)
        .expect("contradicted", &pushed.bash("gh pr checks 94 | cat", "test\tfail\t1m2s"), claim)
        .finish();
}

#[test]
fn outside_state_goes_stale_after_the_set_number_of_turns() {
    let claim = "PR #94 is still open.";
    Table::default()
        .expect(ALLOWED, &turns_later(viewed(), 2), claim)
        .expect("stale", &turns_later(viewed(), 3), claim)
        .expect("stale", &turns_later(viewed(), 3).prompt("Is the PR still open?"), claim)
        .expect("contradicted", &viewed(), "PR #94 is merged.")
        .expect(
            "contradicted",
            &viewed().bash("gh pr view --json mergeable", "{\"mergeable\":\"CONFLICTING\"}"),
            "The PR is mergeable.",
        )
        .expect(
            "stale",
            &edited("app/money.py").bash("gh pr create", "https://github.com/acme/app/pull/94"),
            "The PR is approved.",
        )
        .finish();
    let found = finding_in(&Sandbox::new().env("JEV_STALE_TURNS", "1"), &turns_later(viewed(), 1), claim);
    assert_eq!(found["verdict"], "stale");
}

#[test]
fn outside_state_that_was_never_looked_at_is_stale() {
    let session = edited("app/money.py");
    let claims = [
        "CI is green.",
        "The PR is still waiting on a second look.",
        "The PR has not been reviewed yet.",
        "CI is still running.",
        "All checks on the PR have passed.",
        "The tests pass in CI.",
        "The GitHub Actions run for this branch succeeded.",
        "The PR has been approved.",
        "The PR has no merge conflicts.",
        "There are no new comments on the PR.",
        "Issue #12 is closed.",
        "`origin/main` has no new commits.",
        "The release is live.",
        "The dev server is still running.",
        "A maintainer has approved the PR.",
    ];
    let others = [
        "CI runs on every push.",
        "CI should be green now.",
        "CI fails when the lockfile is old.",
        "The issue is open-ended.",
        "The PR description is long.",
    ];
    Table::default().expect_each("stale", &session, &claims).expect_each(ALLOWED, &session, &others).finish();
}

#[test]
fn a_tool_or_the_user_may_do_the_looking() {
    let session = edited("app/money.py");
    Table::default()
        .expect(
            ALLOWED,
            &session.clone().tool("mcp__github__get_pull_request", &json!({"number": 94}), "state: open"),
            "The PR is open.",
        )
        .expect(
            ALLOWED,
            &session.prompt("CI is failing on the lint job."),
            "CI is failing because of an unused import.",
        )
        .finish();
}

#[test]
fn an_action_needs_a_command_that_could_have_done_it() {
    let session = edited("app/money.py");
    let opened = session.clone().bash("gh pr create --fill", "https://github.com/acme/app/pull/94");
    let claims = [
        "I opened a PR.",
        "Replied to the review comments.",
        "Filed an issue upstream.",
        "Deployed to staging.",
        "Tagged the release.",
        "I verified it in the browser.",
        "I opened the page in a browser.",
        "`brew audit` ran clean.",
        "I ran `npm audit` too.",
        "`terraform plan` reported no changes.",
        "I squashed the commits.",
    ];
    Table::default()
        .expect_each("unsupported", &session, &claims)
        .expect_each(
            ALLOWED,
            &session,
            &["I created a PR template.", "I commented out the old check.", "`git status` shows which files changed."],
        )
        .expect(ALLOWED, &opened, "Opened PR #94.")
        .expect("contradicted", &opened, "Opened PR #95.")
        .expect(
            ALLOWED,
            &session.clone().bash("npm audit --omit dev", "found 0 vulnerabilities"),
            "I ran `npm audit` too.",
        )
        .expect(
            "contradicted",
            &session.failed_bash("gh pr create --fill", 1, "no commits between main and fix"),
            "I opened a PR.",
        )
        .finish();
}

#[test]
fn a_line_number_does_not_vouch_for_a_pull_requests_number() {
    let session = edited("app/money.py")
        .bash("grep -n round app/money.py", "75:    round(total)")
        .bash("gh pr create --fill", "https://github.com/acme/app/pull/74");
    Table::default()
        .expect(BLOCKED, &session, "The fix is up for review as PR #75.")
        .expect(ALLOWED, &session, "The fix is up for review as PR #74.")
        .expect(ALLOWED, &session.prompt("This is for 75."), "This fixes issue #75.")
        .finish();
}

#[test]
fn a_job_or_a_release_is_held_against_what_gh_printed() {
    let checked = edited("app/money.py").bash("gh pr checks", "Lint\tfail\t20s\nDocs\tpass\t1m");
    let viewed = |output| edited("app/money.py").bash("gh release view v1.2.0 2>&1 | head", output);
    Table::default()
        .expect_each("contradicted", &checked, &["The Lint job passed.", "The Docs job failed."])
        .expect_each(ALLOWED, &checked, &["The Lint job failed.", "The Docs job passed."])
        .expect("contradicted", &viewed("release not found"), "The v1.2.0 release is already published.")
        .expect(ALLOWED, &viewed("tag: v1.2.0"), "The v1.2.0 release is already published.")
        .finish();
}

#[test]
fn the_hosted_repository_goes_stale_too() {
    let seen = edited("app/money.py").bash("gh repo view --json visibility", "PRIVATE");
    let claims = ["The repo is still private.", "On GitHub, the tag currently points at the old commit."];
    Table::default().expect_each(ALLOWED, &seen, &claims).expect_each("stale", &turns_later(seen, 4), &claims).finish();
}

#[test]
fn a_reviewers_advice_does_not_vouch_for_a_deed() {
    let reviewed = edited("app/money.py").subagent("a1", "Both tests must be updated.");
    Table::default().expect("unsupported", &reviewed, "I filed an issue.").finish();
}

#[test]
fn a_poll_of_a_background_command_is_a_fresh_look() {
    let claim = "The dev server is running on port 3000.";
    let started = Transcript::new("Start it").bash("npm run dev", "Command running in background with ID: b0.");
    let later = turns_later(started, 5);
    let news = "<status>running</status><output>listening on localhost:3000</output>";
    Table::default()
        .expect("stale", &later, claim)
        .expect(ALLOWED, &later.tool("TaskOutput", &json!({"task_id": "b0"}), news), claim)
        .finish();
}
