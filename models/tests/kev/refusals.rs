use std::{fs, path::Path};

use clear_head_models::{Checkpoint, Error, Precision};
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::{copy_of_tiny, prepare};

#[track_caller]
fn assert_refused(root: &Path, cause: &str) {
    match prepare(root, Precision::Int8) {
        Err(Error::Refused(reason)) => assert!(reason.contains(cause), "{reason:?} does not name {cause:?}"),
        other => panic!("{cause}: {other:?}"),
    }
}

#[test]
fn settings_that_would_change_the_answers_are_refused_by_name() {
    let copy = copy_of_tiny();
    for (file, pointer, value, cause) in [
        ("base/config.json", "/model_type", json!("qwen3"), "model_type"),
        ("base/config.json", "/text_config/hidden_act", json!("gelu"), "hidden_act"),
        ("base/config.json", "/text_config/attn_output_gate", json!(false), "attn_output_gate"),
        ("base/config.json", "/text_config/rope_parameters/rope_type", json!("yarn"), "rope_type"),
        ("base/config.json", "/text_config/layer_types/0", json!("sliding_attention"), "sliding_attention"),
        ("base/config.json", "/text_config/num_key_value_heads", json!(0), "num_attention_heads"),
        ("base/config.json", "/text_config/intermediate_size", json!(4096), "has shape"),
        ("base/model.safetensors.index.json", "/weight_map", json!({"x": "../kev/head.pt"}), "points elsewhere"),
        ("kev/adapter_config.json", "/use_dora", json!(true), "use_dora"),
        ("kev/adapter_config.json", "/use_rslora", json!(true), "use_rslora"),
        ("kev/adapter_config.json", "/alpha_pattern", json!({"q_proj": 8}), "alpha_pattern"),
        ("kev/adapter_config.json", "/r", json!(3), "has shape"),
        ("kev/adapter_config.json", "/target_modules", json!(["q_proj"]), "no place for"),
        ("kev/tokenizer.json", "/added_tokens", json!([]), "lacks <|fim_prefix|>"),
        ("kev/tokenizer.json", "/model/type", json!("WordPiece"), "BPE"),
    ] {
        let path = copy.path().join(file);
        let original = fs::read(&path).unwrap();
        let mut json: Value = serde_json::from_slice(&original).unwrap();
        *json.pointer_mut(pointer).unwrap() = value;
        fs::write(&path, json.to_string()).unwrap();
        assert_refused(copy.path(), cause);
        fs::write(&path, original).unwrap();
    }
}

#[test]
fn a_weight_that_is_not_a_number_is_refused() {
    let copy = copy_of_tiny();
    let path = copy.path().join("kev/adapter_model.safetensors");
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    fs::write(&path, bytes).unwrap();
    assert_refused(copy.path(), "NaN");
}

fn with_pickle(head: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    use std::io::{Cursor, Read, Write};
    let mut archive = zip::ZipArchive::new(Cursor::new(head)).unwrap();
    let (mut writer, mut edit) = (zip::ZipWriter::new(Cursor::new(Vec::new())), Some(edit));
    for index in 0..archive.len() {
        let (mut member, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        let name = member.name().unwrap().into_owned();
        if name.ends_with("data.pkl") {
            edit.take().unwrap()(&mut bytes);
        }
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(&bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn a_head_trained_with_isolated_options_is_refused() {
    const FALSE: u8 = 0x89;
    const TRUE: u8 = 0x88;
    let copy = copy_of_tiny();
    let path = copy.path().join("kev/head.pt");
    let edited = with_pickle(&fs::read(&path).unwrap(), |pickle| {
        let key = pickle.windows(16).position(|bytes| bytes == b"option_isolation").unwrap();
        *pickle[key..].iter_mut().find(|byte| **byte == FALSE).unwrap() = TRUE;
    });
    fs::write(&path, edited).unwrap();
    assert_refused(copy.path(), "option_isolation");
}

#[test]
fn one_changed_byte_in_the_heads_weights_or_temperature_is_refused() {
    let copy = copy_of_tiny();
    let path = copy.path().join("kev/head.pt");
    let original = fs::read(&path).unwrap();
    let key = original.windows(11).position(|bytes| bytes == b"temperature").unwrap();
    let temperature = key + original[key..].iter().position(|&opcode| opcode == b'G').unwrap();
    for at in [temperature + 4, original.len() / 4] {
        let mut altered = original.clone();
        altered[at] ^= 1;
        fs::write(&path, altered).unwrap();
        assert_refused(copy.path(), "checksum");
    }
}

#[test]
fn a_pickle_that_doubles_or_nests_without_end_is_refused() {
    let copy = copy_of_tiny();
    let path = copy.path().join("kev/head.pt");
    let original = fs::read(&path).unwrap();
    // Remember, recall and pair; and wrap in a tuple.
    for step in [&b"q\0h\0\x86"[..], b"\x85"] {
        fs::write(&path, with_pickle(&original, |pickle| *pickle = [b"N", &step.repeat(100_000)[..]].concat()))
            .unwrap();
        assert_refused(copy.path(), "too large");
    }
}

#[test]
fn a_mangled_head_is_refused_or_read_but_never_panics() {
    let (copy, mut random) = (copy_of_tiny(), StdRng::seed_from_u64(4));
    let path = copy.path().join("kev/head.pt");
    let (original, mut refused) = (fs::read(&path).unwrap(), 0);
    for _ in 0..1000 {
        let mangled = with_pickle(&original, |pickle| {
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(0..pickle.len());
                match random.random_range(0..3) {
                    0 => pickle[at] = random.random(),
                    1 => pickle.insert(at, pickle[random.random_range(0..pickle.len())]),
                    _ => drop(pickle.remove(at)),
                }
            }
        });
        fs::write(&path, mangled).unwrap();
        match Checkpoint::open(&copy.path().join("kev"), &copy.path().join("base")) {
            Err(Error::Refused(_)) => refused += 1,
            other => drop(other.unwrap()),
        }
    }
    assert!(refused > 500);
}
