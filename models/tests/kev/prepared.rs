use std::fs;

use clear_head_models::{Checkpoint, DeviceChoice, Error, Kev, Precision, Provenance};
use rand::{Rng, SeedableRng, rngs::StdRng};
use tempfile::NamedTempFile;

use crate::{prepare, requests, tiny};

#[test]
fn the_stated_size_covers_the_file() {
    let checkpoint = Checkpoint::open(&tiny().join("kev"), &tiny().join("base")).unwrap();
    for precision in [Precision::Int8, Precision::F32] {
        let size = prepare(&tiny(), precision).unwrap().as_file().metadata().unwrap().len();
        assert!((size..size + size / 5).contains(&checkpoint.prepared_bytes(precision)));
    }
}

#[test]
fn an_altered_file_is_called_damaged_or_answers_as_before() {
    let answer = |bytes: &[u8]| {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        Kev::load(file.path(), Provenance::Unknown, DeviceChoice::Cpu)?.answer(&requests()[2..3], None).remove(0)
    };
    let intact = fs::read(prepare(&tiny(), Precision::Int8).unwrap()).unwrap();
    let (wanted, mut random) = (answer(&intact).unwrap(), StdRng::seed_from_u64(3));
    for cut in [0, 10, intact.len() / 2, intact.len() - 1] {
        assert!(matches!(answer(&intact[..cut]), Err(Error::Damaged(_))));
    }
    let mut noticed = 0;
    for round in 0..60 {
        // The index and the footer are small, so every third change aims at them.
        let at = random.random_range(if round % 3 == 0 { intact.len() - 2000 } else { 0 }..intact.len());
        let mut altered = intact.clone();
        let end = intact.len().min(at + random.random_range(1..20_000));
        altered[at..end].iter_mut().for_each(|byte| *byte ^= 0x55);
        match answer(&altered) {
            Err(Error::Damaged(_)) => noticed += 1,
            other => assert_eq!(other.as_ref(), Ok(&wanted)),
        }
    }
    assert!(noticed > 45, "only rows of the embedding that go unused may be altered unnoticed");
}
