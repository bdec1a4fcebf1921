use std::fs;

use clear_head_models::{Checkpoint, DeviceChoice, Error, Kev, Precision};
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
fn a_file_altered_outside_its_matrices_is_called_damaged() {
    let answer = |bytes: &[u8]| {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        Kev::load(file.path(), DeviceChoice::Cpu)?.answer(&requests()[2..3], None).remove(0)
    };
    let intact = fs::read(prepare(&tiny(), Precision::Int8).unwrap()).unwrap();
    answer(&intact).unwrap();
    let mut random = StdRng::seed_from_u64(3);
    for cut in [0, 10, intact.len() / 2, intact.len() - 1] {
        assert!(matches!(answer(&intact[..cut]), Err(Error::Damaged(_))));
    }
    // The tokenizer and the pointer head come first, and the index and the footer last.
    for span in [0..500_000, intact.len() - 2000..intact.len()] {
        for _ in 0..30 {
            let (mut altered, at) = (intact.clone(), random.random_range(span.clone()));
            altered[at..span.end.min(at + 100)].iter_mut().for_each(|byte| *byte ^= 0x55);
            assert!(matches!(answer(&altered), Err(Error::Damaged(_))), "at {at}");
        }
    }
}
