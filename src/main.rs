use std::process::ExitCode;

// The model frees and reallocates large buffers in every layer; the system allocator would fault them in each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    clear_head::cli::main()
}
