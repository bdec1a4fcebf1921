//! The library on the tiny checkpoint, whose reference outputs come from transformers in `f32`.

mod devices;
mod golden;
mod prepared;
mod refusals;

use std::{
    fs,
    path::{Path, PathBuf},
};

use clear_head_kernels::gpu::Api;
use clear_head_models::{
    Checkpoint, DeviceChoice, Kev, Precision, Result,
    system_one::{Request, Response},
};
use serde::Deserialize;
use tempfile::{NamedTempFile, TempDir};

#[derive(Deserialize)]
struct Case {
    request: Request,
    state_ids: Vec<u32>,
    branch_ids: Vec<Vec<u32>>,
    probs: Vec<Vec<f64>>,
}

/// `KEV_TEST_CHECKPOINT` names another folder with `kev/`, `base/` and `golden.json`.
fn tiny() -> PathBuf {
    let bundled = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tiny");
    std::env::var_os("KEV_TEST_CHECKPOINT").map_or_else(bundled, PathBuf::from)
}

fn cases() -> Vec<Case> {
    serde_json::from_slice(&fs::read(tiny().join("golden.json")).unwrap()).unwrap()
}

fn requests() -> Vec<Request> {
    cases().into_iter().map(|case| case.request).collect()
}

fn copy_of_tiny() -> TempDir {
    let copy = TempDir::new().unwrap();
    for folder in ["kev", "base"] {
        fs::create_dir(copy.path().join(folder)).unwrap();
        for file in fs::read_dir(tiny().join(folder)).unwrap().map(std::result::Result::unwrap) {
            fs::write(copy.path().join(folder).join(file.file_name()), fs::read(file.path()).unwrap()).unwrap();
        }
    }
    copy
}

fn prepare(root: &Path, precision: Precision) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new().unwrap();
    Checkpoint::open(&root.join("kev"), &root.join("base"))?.prepare(precision, &mut file, |_, _| ())?;
    Ok(file)
}

/// Those that this build has.
fn gpus() -> Vec<DeviceChoice> {
    Api::compiled().iter().map(|api| api.to_string().parse().unwrap()).collect()
}

fn load(precision: Precision, device: DeviceChoice) -> Kev {
    Kev::load(prepare(&tiny(), precision).unwrap().path(), device).unwrap()
}

/// Each question's probabilities, over all requests.
fn probabilities(responses: Vec<Result<Response>>) -> Vec<Vec<f64>> {
    let answers = responses.into_iter().flat_map(|response| response.unwrap().answers.into_values());
    answers.map(|answer| answer.probabilities()).collect()
}
