use std::time::Instant;

use clear_head_kernels::cpu::Isa;
use clear_head_models::{
    DeviceChoice, Error, Kev, MAX_ROW_TOKENS, Precision,
    system_one::{Question, Request},
};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{cases, gpus, load, probabilities, requests, tiny};

/// One step of the answers' rounding.
const ROUNDING: f64 = 1.001e-4;
/// A GPU's libraries sum in an order of their own, and its `exp` is less exact.
const GPU_F32_LIMIT: f64 = 1e-3;

fn devices() -> Vec<DeviceChoice> {
    Isa::available().into_iter().map(DeviceChoice::CpuWith).chain(gpus()).collect()
}

/// The mean and the worst of each question's largest change.
fn drift(found: &[Vec<f64>], wanted: &[Vec<f64>]) -> (f64, f64) {
    assert_eq!(found.iter().map(Vec::len).collect::<Vec<_>>(), wanted.iter().map(Vec::len).collect::<Vec<_>>());
    let largest = |(a, b): (&Vec<f64>, &Vec<f64>)| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let changes: Vec<f64> = found.iter().zip(wanted).map(largest).collect();
    (changes.iter().sum::<f64>() / changes.len() as f64, changes.into_iter().fold(0.0, f64::max))
}

fn assert_matches_reference(precision: Precision, mean_limit: f64, worst_limit: f64) {
    let wanted: Vec<Vec<f64>> = cases().into_iter().flat_map(|case| case.probs).collect();
    for device in devices() {
        let (mean, worst) = drift(&probabilities(load(precision, device).answer(&requests(), None)), &wanted);
        println!("{precision} on {device}: mean {mean:.5}, worst {worst:.5}");
        let least = if gpus().contains(&device) { GPU_F32_LIMIT } else { 0.0 };
        assert!(mean <= mean_limit.max(least) && worst <= worst_limit.max(least));
    }
}

#[test]
fn f32_matches_the_reference() {
    assert_matches_reference(Precision::F32, 1e-4, 1e-4);
}

#[test]
fn bf16_stays_near_the_reference() {
    assert_matches_reference(Precision::Bf16, 0.01, 0.03);
}

#[test]
fn int8_stays_near_the_reference() {
    assert_matches_reference(Precision::Int8, 0.03, 0.10);
}

#[test]
fn token_ids_match_the_reference() {
    let kev = load(Precision::Int8, DeviceChoice::Cpu);
    for case in cases() {
        let encoded = kev.encode(&case.request).unwrap();
        assert_eq!(encoded.state, case.state_ids);
        assert_eq!(encoded.branches.into_iter().map(|branch| branch.ids).collect::<Vec<_>>(), case.branch_ids);
    }
}

#[test]
fn random_text_gets_the_ids_of_the_full_tokenizer() {
    let kev = load(Precision::Int8, DeviceChoice::Cpu);
    let full = tokenizers::Tokenizer::from_file(tiny().join("kev/tokenizer.json")).unwrap();
    let pieces = [
        " ",
        "    ",
        "\n",
        "\r\n",
        "\t",
        "the",
        "test",
        "ing",
        "er",
        "S",
        "'s",
        "12",
        "=",
        "==",
        "--",
        "_",
        "e\u{301}",
        "é",
        "тест",
        "परीक्षण",
        "テ",
        "🎉",
        "<think>",
        "</",
        "\0",
        "a",
        "aa",
    ];
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let text: String = (0..random.random_range(0..60)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let encoded = kev.encode(&Request::new(text.as_str(), [])).unwrap();
        assert_eq!(encoded.state[1..], *full.encode(text.as_str(), false).unwrap().get_ids(), "{text:?}");
    }
}

/// Models whose answers the batch may not change by more than the given amount. On a GPU the order of summing follows
/// the batch's shape, and a narrow type can magnify that, so only `f32` can be held to a small limit there.
fn batch_invariant_models() -> impl Iterator<Item = (Kev, f64)> {
    let on_gpus = gpus().into_iter().map(|gpu| (load(Precision::F32, gpu), GPU_F32_LIMIT));
    [(load(Precision::Int8, DeviceChoice::Cpu), ROUNDING)].into_iter().chain(on_gpus)
}

#[test]
fn any_batch_gives_the_answers_of_each_question_alone() {
    let short: Vec<Request> = requests().into_iter().filter(|request| request.state.text().len() < 1000).collect();
    let mut random = StdRng::seed_from_u64(2);
    for (kev, limit) in batch_invariant_models() {
        for _ in 0..3 {
            let batch: Vec<Request> = short.choose_multiple(&mut random, 7).cloned().collect();
            let alone = batch.iter().flat_map(|request| {
                let single = |question| kev.answer(&[Request::new(request.state.clone(), [question])], None);
                request.questions.clone().into_iter().flat_map(single)
            });
            assert!(drift(&probabilities(kev.answer(&batch, None)), &probabilities(alone.collect())).1 <= limit);
        }
    }
}

#[test]
fn a_request_with_more_questions_than_a_pass_holds_gets_the_same_answers() {
    let question = |n: usize| (n.to_string(), Question::noul(format!("Is {n} the count? ").repeat(12)));
    let state = "The count of passing tests is 41.";
    let whole = [Request::new(state, (0..50).map(question))];
    let apart: Vec<Request> = (0..50).map(|n| Request::new(state, [question(n)])).collect();
    for (kev, limit) in batch_invariant_models() {
        assert!(kev.encode(&whole[0]).unwrap().tokens() > 2 * 2048);
        assert!(drift(&probabilities(kev.answer(&whole, None)), &probabilities(kev.answer(&apart, None))).1 <= limit);
    }
}

#[test]
fn a_request_that_is_too_long_fails_alone() {
    let kev = load(Precision::Int8, DeviceChoice::Cpu);
    let about = |state: String| Request::new(state, [("q".into(), Question::noul("Is it long?"))]);
    let results = kev.answer(&[about("7".repeat(MAX_ROW_TOKENS)), about("7".into()), about("=".repeat(5 << 20))], None);
    assert!(matches!(results[..], [Err(Error::TooLong { .. }), Ok(_), Err(Error::TooLong { .. })]), "{results:?}");
}

#[test]
fn nothing_is_answered_after_the_deadline() {
    let results = load(Precision::Int8, DeviceChoice::Cpu).answer(&requests(), Some(Instant::now()));
    assert_eq!(results, vec![Err(Error::OutOfTime); 14]);
}
