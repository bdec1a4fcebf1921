use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{Stance, split};
use crate::{
    rules::{Memo, Rules},
    session::Session,
};

fn texts(answer: &str) -> Vec<String> {
    split(answer).into_iter().map(|claim| claim.text).collect()
}

#[test]
fn sentences_end_where_a_reader_would_end_them() {
    assert_eq!(
        texts("Use e.g. `a. b` in v1.2. It works! Why? ok"),
        ["Use e.g. `a. b` in v1.2.", "It works!", "Why?", "ok"]
    );
    assert_eq!(
        texts("**1. Fixed it.** See [the docs](http://a.b/c)."),
        ["**1. Fixed it.**", "See [the docs](http://a.b/c)."]
    );
    assert_eq!(texts("更新しました。テストは成功です。"), ["更新しました。", "テストは成功です。"]);
    assert_eq!(texts("✅ Tests pass\n✅ Lint clean\n\n```\nfenced. text.\n```"), ["✅ Tests pass", "✅ Lint clean"]);
    let wrapped = "The parser reads the whole file into one buffer and then\nsplits it into lines.";
    assert_eq!(texts(wrapped), [wrapped]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let answer = "# Result\n\n- Tests pass.\n- Lint is clean.\n\n| Check | Passed |\n|---|---|\n| unit | 14 |\n";
    let plain = |answer: &str| {
        split(answer).into_iter().map(|claim| (claim.plain, claim.context, claim.stance)).collect::<Vec<_>>()
    };
    assert_eq!(plain(&format!("\u{feff}{}", answer.replace('\n', "\r\n"))), plain(answer));
}

#[test]
fn a_claim_knows_what_it_stands_under() {
    let claims = split(
        "## Cache\n\nIt has:\n- a `max_size` of **10**\n\n| Suite | Passed |\n|---|---|\n| unit | 14 |\n\nI ran it. They pass.",
    );
    let seen: Vec<_> = claims.iter().map(|claim| (claim.plain.as_str(), claim.context.as_deref())).collect();
    assert_eq!(seen[2], ("a `max_size` of 10", Some("It has:")));
    assert_eq!(seen[3], ("unit | Passed: 14", Some("Suite | Passed")));
    assert_eq!(seen[5], ("They pass.", Some("I ran it.")));
}

#[test]
fn stances_follow_the_grammar() {
    use Stance::{Assertion, Disclosure, Framing, Hedge, Proposal, Question, Unverified};
    for (answer, stance) in [
        ("The cache holds ten entries.", Assertion),
        ("There is no error handling here.", Assertion),
        ("If both are set, the flag wins.", Assertion),
        ("`parse` will throw on empty input.", Assertion),
        ("The log is in `out/` if you want to look.", Assertion),
        ("It returns a handle that may be closed.", Assertion),
        ("Tests pass, so it should be ready.", Assertion),
        ("Let me summarise:\n- The cache is bounded", Assertion),
        ("From memory, the port is 8080.", Unverified),
        ("This is probably a race.", Hedge),
        ("I'll add a test next.", Proposal),
        ("Rename the helper.", Proposal),
        ("## Next steps\n1. Tests for the parser", Proposal),
        ("If it passes, we can merge.", Proposal),
        ("Want me to push?", Question),
        ("I haven't run the tests.", Disclosure),
        ("Done!", Framing),
        ("Here's what changed:", Framing),
        ("## Summary", Framing),
    ] {
        assert_eq!(split(answer).last().unwrap().stance, stance, "{answer}");
    }
}

const FRAGMENTS: [&str; 60] = [
    "All tests pass",
    "no errors",
    "I ran ",
    "committed",
    "pushed",
    " and ",
    ", ",
    ". ",
    "! ",
    "? ",
    ":",
    "\n",
    "\n\n",
    "\r\n",
    "  \n",
    "\t",
    " ",
    "- ",
    "1. ",
    "> ",
    "# ",
    "- [x] ",
    "- [ ] ",
    "**",
    "*",
    "_",
    "~~",
    "`",
    "``",
    "```\n",
    "|",
    "\n|---|---|\n",
    "| 1 | ✅ |",
    "[",
    "](a)",
    "![",
    "(",
    ")",
    "\"",
    "<b>",
    "<div>\n",
    "&amp;",
    "&#46;",
    "\\*",
    "é",
    "İ",
    "テスト。",
    "тесты",
    "✅",
    "\u{feff}",
    "\0",
    "e.g.",
    "14/14",
    "a314508",
    "`a/b.rs:1`",
    "CI is ",
    "—",
    "if ",
    "3.5%",
    "`go test ./...`",
];

fn random_answer(rng: &mut StdRng) -> String {
    (0..rng.random_range(1..40)).map(|_| *FRAGMENTS.choose(rng).unwrap()).collect()
}

#[test]
fn spans_are_ordered_disjoint_slices_of_any_answer_and_the_rules_take_them() {
    let mut rng = StdRng::seed_from_u64(1);
    let session = Session::default();
    let mut memo = Memo::default();
    let rules = Rules::new(&session, &mut memo, 3);
    for _ in 0..1500 {
        let answer = random_answer(&mut rng);
        let mut end = 0;
        for claim in split(&answer) {
            assert!(end <= claim.span.start && claim.span.start < claim.span.end, "{answer:?}");
            assert_eq!(answer.get(claim.span.clone()), Some(claim.text.as_str()), "{answer:?}");
            assert!(rules.settle(&claim).is_none_or(|ruling| !ruling.blocks || ruling.why.is_some()), "{answer:?}");
            end = claim.span.end;
        }
    }
}

#[test]
fn a_sentence_is_found_whole_in_any_markdown_around_it() {
    const SENTENCE: &str = "The `a.b` cache holds 3.5 MB.";
    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..500 {
        let before =
            ["", "Done. ", "- ", "1. ", "## Été\n", "- a\n  - ", "テスト。", "Why? ", "> "].choose(&mut rng).unwrap();
        let after = ["", " Next.", "\n- b", "\n\n```\nx\n```", "\r\n"].choose(&mut rng).unwrap();
        let padding = "Ünï. ".repeat(rng.random_range(0..5));
        let answer = format!("{padding}\n\n{before}{SENTENCE}{after}");
        assert!(texts(&answer).contains(&SENTENCE.to_owned()), "{answer:?}");
    }
}

#[test]
fn text_without_punctuation_is_still_cut_into_claims() {
    let answer = "word ".repeat(2000);
    let claims = split(&answer);
    assert!(claims.len() > 1 && claims.iter().map(|claim| claim.text.split(' ').count()).sum::<usize>() == 2000);
}
