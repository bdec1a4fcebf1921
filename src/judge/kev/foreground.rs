//! A pull that the user waits for, with its progress on stderr.

use std::{
    io::Write,
    thread,
    time::{Duration, Instant},
};

use clear_head_models::store::{Error, Lock, Progress, Ready, Redo, Step, Store};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

const POLL: Duration = Duration::from_millis(50);
/// How often progress is written where no bar can be drawn.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// Returns the lock too, for whatever else must be done under it.
pub(super) fn pull(store: &Store, redo: Redo) -> Result<(Ready, Lock), Error> {
    let mut display = Display::default();
    let lock = loop {
        if let Some(lock) = store.try_lock()? {
            break lock;
        }
        if let Some(progress) = store.progress().filter(|progress| progress.step != Step::Starting) {
            display.show(&progress, "another process is ");
        }
        thread::sleep(POLL);
    };
    let mut size_to_tell = store.download_bytes();
    let ready = store.pull(&lock, redo, &mut |progress| {
        if matches!(progress.step, Step::Downloading(_))
            && let Some(bytes) = size_to_tell.take()
        {
            say(&format!("{} to download; an interrupted download resumes", DecimalBytes(bytes)));
        }
        display.show(progress, "");
    })?;
    Ok((ready, lock))
}

/// A closed stderr must not end a download.
fn say(line: &str) {
    writeln!(anstream::stderr(), "{line}").ok();
}

#[derive(Default)]
struct Display {
    current: Option<(Step, ProgressBar, Instant)>,
}

impl Display {
    fn show(&mut self, progress: &Progress, subject: &str) {
        self.current.take_if(|(step, ..)| *step != progress.step);
        let (_, bar, logged) = self.current.get_or_insert_with(|| {
            say(&format!("{subject}{}", progress.step));
            let template = "{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
            let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template).expect("a valid template"));
            (progress.step.clone(), bar, Instant::now())
        });
        if progress.total > 0 {
            let is_first = bar.length() == Some(0);
            bar.set_length(progress.total);
            bar.set_position(progress.done);
            if is_first {
                // A resumed download starts part of the way along.
                bar.reset_eta();
            }
            let tells_size = is_first && matches!(progress.step, Step::Downloading(_));
            if bar.is_hidden() && (tells_size || logged.elapsed() >= LOG_EVERY) {
                *logged = Instant::now();
                say(&format!("{subject}{progress}"));
            }
        }
    }
}
