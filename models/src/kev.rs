//! A loaded model, and batches of requests through it.

use std::{
    path::Path,
    sync::{Mutex, PoisonError},
    time::Instant,
};

use clear_head_kernels::Precision;
use indexmap::IndexMap;
use rayon::{ThreadPool, prelude::*};

use crate::{
    DeviceChoice, Encoded, Error, Pass, Placement, Result, Weights, device,
    pointer::Pointer,
    prepared::{Embedding, Prepared},
    qwen::Backbone,
    system_one::{Answer, Request, Response},
    tokenizer::Tokenizer,
    usage,
};

/// What an ordinary pass needs beyond the mapped weights, in bytes.
pub const WORKING_MEMORY: u64 = 512 << 20;

/// One probability per option, for each question of a request.
type Probabilities = Vec<Vec<f64>>;

pub struct Kev {
    tokenizer: Tokenizer,
    embedding: Embedding,
    backbone: Box<dyn Backbone>,
    pointer: Pointer,
    precision: Precision,
    placement: Placement,
    threads: Threads,
}

/// The model's own threads, which serve one caller at a time so that memory stays bounded.
struct Threads(Mutex<ThreadPool>);

impl Threads {
    fn new() -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().thread_name(|index| format!("kev-{index}")).build();
        Ok(Self(Mutex::new(pool.map_err(|error| Error::Compute(error.to_string()))?)))
    }

    /// A caller in another rayon pool would take up other jobs while it waited, and one of them might wait for this
    /// same lock. So a plain thread does the waiting.
    fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let in_turn = || self.0.lock().unwrap_or_else(PoisonError::into_inner).install(work);
        std::thread::scope(|scope| scope.spawn(in_turn).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Kev {
    /// Maps a file written by [`Checkpoint::prepare`](crate::Checkpoint::prepare).
    ///
    /// A change to its matrices goes unseen here; the [`store`](crate::store) checks any file that has been touched.
    pub fn load(path: &Path, device: DeviceChoice) -> Result<Self> {
        let (file, threads) = (Prepared::open(path)?, Threads::new()?);
        let (tokenizer, placed) =
            threads.run(|| rayon::join(|| file.tokenizer(), || device::place(file.config(), &file, device)));
        let (backbone, placement) = placed?;
        Ok(Self {
            tokenizer: tokenizer?,
            embedding: file.embedding()?,
            backbone,
            pointer: file.pointer()?,
            precision: file.precision(),
            placement,
            threads,
        })
    }

    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn encode(&self, request: &Request) -> Result<Encoded> {
        Encoded::new(&self.tokenizer, request)
    }

    /// One result per request. Earlier requests are served first, and those past `deadline` are out of time.
    pub fn answer(&self, requests: &[Request], deadline: Option<Instant>) -> Vec<Result<Response>> {
        self.threads.run(|| {
            let encoded: Vec<Result<Encoded>> = requests.par_iter().map(|request| self.encode(request)).collect();
            let accepted: Vec<Encoded> = encoded.iter().flatten().cloned().collect();
            let mut results = self.prefill(&accepted, deadline).into_iter();
            let respond = |(request, encoded): (&Request, Result<Encoded>)| {
                self.respond(request, &encoded?, &results.next().expect("one result per accepted request")?)
            };
            requests.iter().zip(encoded).map(respond).collect()
        })
    }

    fn prefill(&self, mut requests: &[Encoded], deadline: Option<Instant>) -> Vec<Result<Probabilities>> {
        let (mut results, mut tokens_done, started) = (Vec::new(), 0, Instant::now());
        while !requests.is_empty() {
            // A pass that the deadline cuts off is lost whole, so near the end it holds only what has time to finish.
            let affordable = deadline.filter(|_| tokens_done > 0).map_or(usize::MAX, |deadline| {
                let left = deadline.saturating_duration_since(Instant::now());
                (0.9 * tokens_done as f64 * left.div_duration_f64(started.elapsed())) as usize
            });
            let (pass, count) = Pass::pack(requests, self.backbone.pass_tokens().min(affordable));
            let (batch, rest) = requests.split_at(count);
            match self.run_pass(pass, batch, deadline) {
                Ok(probabilities) => results.extend(probabilities),
                Err(error) => {
                    results.extend(requests.iter().map(|_| Err(error.clone())));
                    break;
                }
            }
            tokens_done += batch.iter().map(Encoded::tokens).sum::<usize>();
            requests = rest;
        }
        results
    }

    fn run_pass(&self, pass: Pass, batch: &[Encoded], deadline: Option<Instant>) -> Result<Vec<Result<Probabilities>>> {
        let rows = self.pointer.project(&self.backbone.forward(pass, &|ids| self.embedding.rows(ids), deadline)?)?;
        let mut rows = &rows[..];
        let mut take = |count: usize| rows.split_off(..count).expect("one row per read-out");
        let each_request = batch.iter().map(|request| {
            let questions: Vec<_> = request.branches.iter().map(|branch| take(branch.read_out.len())).collect();
            questions.into_iter().map(|rows| self.pointer.probabilities(rows)).collect()
        });
        Ok(each_request.collect())
    }

    fn respond(&self, request: &Request, encoded: &Encoded, probabilities: &Probabilities) -> Result<Response> {
        let answers: IndexMap<String, Answer> = (request.questions.iter().zip(probabilities))
            .map(|((id, question), options)| (id.clone(), Answer::from_probabilities(&question.criteria, options)))
            .collect();
        let usage = usage::count(&self.tokenizer, encoded, &answers)?;
        Ok(Response { model: request.model.clone().unwrap_or_else(|| "kev-latest".into()), answers, usage })
    }
}
