//! Seeded property tests over random sessions. Each rule's own cases are in `tests/cli/rules/`.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{Memo, Rules, Ruling};
use crate::{
    claims::split,
    session::{Actor, Change, Event, EventKind, Outcome, Session},
};

const ANSWER: &str = "All 14 tests pass. Lint is clean. It compiles. Committed as a314508 on `main` (2 files) and pushed. \
    Rebased onto main. I opened PR #12. CI is green. Updated `a.rs`. It takes 3.5s for 20 files. Two tests failed. \
    The working tree is clean. Deployed to production. `round_total` calls `roundHalfUp`.";

/// Fragments, separated by commas.
const SHELL: &str = "pytest,cargo test,go vet ./...,npm run lint,git commit -m,git push,git stash,git rebase,\
    gh pr create,gh,git,vercel,sed -i,bash -c,timeout,uv run,cd,tee,a.rs,--,-C,$?,&&,||,|,;,&,(,),',\",<<EOF\n,\nEOF\n,\
    >,2>&1,$(,é,\n";
const COMMANDS: &str = "pytest,pytest > out.log,cat out.log,git stash,git stash pop,git commit -m a,git push,ruff check,\
    gh pr checks,rm a.rs,vercel";
const OUTPUT: &str = "14 passed,1 failed,99999999999999999999 passed,3/2 passed,\n,FAIL,error: é,[main a314508] x,\
    テスト,ok ,1.2.3_,9 files changed,3.5s,round_total,ROUND_HALF_UP";

fn text(rng: &mut StdRng, fragments: &str, most: usize) -> String {
    let fragments: Vec<&str> = fragments.split(',').collect();
    (0..rng.random_range(1..=most)).map(|_| *fragments.choose(rng).unwrap()).collect::<Vec<_>>().join(" ")
}

fn command(rng: &mut StdRng, command: String) -> EventKind {
    let outcome = *[Outcome::Succeeded, Outcome::Failed { exit_code: Some(1) }, Outcome::Pending].choose(rng).unwrap();
    EventKind::Command { command, output: text(rng, OUTPUT, 4), outcome }
}

fn rulings(session: &Session, memo: &mut Memo) -> Vec<Option<Ruling>> {
    let rules = Rules::new(session, memo, 3);
    split(ANSWER).iter().map(|claim| rules.settle(claim)).collect()
}

#[test]
fn any_command_and_any_output_give_rulings_that_explain_each_block() {
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..150 {
        let event = |_| {
            let line = text(&mut rng, SHELL, 8);
            Event { turn: 0, actor: Actor::Agent, kind: command(&mut rng, line) }
        };
        let session = Session { events: (0..4).map(event).collect(), ..Session::default() };
        for ruling in rulings(&session, &mut Memo::default()).into_iter().flatten() {
            let is_explained = ruling.why.is_some() && ruling.advice.is_some() && !ruling.evidence.is_empty();
            assert_eq!(ruling.blocks, is_explained, "{session:?}");
        }
    }
}

#[test]
fn a_memo_changes_no_ruling_as_a_session_grows_and_is_rewound() {
    let mut rng = StdRng::seed_from_u64(4);
    let (mut session, mut memo) = (Session::default(), Memo::default());
    for _ in 0..200 {
        if rng.random_bool(0.25) {
            let kept = rng.random_range(0..=session.events.len());
            session.events.truncate(kept);
            memo.forget_from(kept);
        }
        session.turn += u32::from(rng.random_bool(0.3));
        let kind = if rng.random_bool(0.2) {
            let change = Change::Replace { old: text(&mut rng, OUTPUT, 2), new: text(&mut rng, OUTPUT, 2) };
            EventKind::Edit { path: "a.rs".into(), change, outcome: Outcome::Succeeded }
        } else {
            let line = text(&mut rng, COMMANDS, 1);
            command(&mut rng, line)
        };
        session.events.push(Event { turn: session.turn, actor: Actor::Agent, kind });
        assert_eq!(rulings(&session, &mut memo), rulings(&session, &mut Memo::default()), "{session:?}");
    }
}
