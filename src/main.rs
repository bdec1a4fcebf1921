use std::{process::ExitCode, sync::Arc};

// The model frees and reallocates large buffers in every layer; the system allocator would fault them in each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Past `ulimit -f` a write then fails as on a full disk, and does not end the process.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).ok();
    clear_head::cli::main()
}
