# The only place where Apple's compiler sees the shaders, and where Metal runs them.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  metal:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --component clippy
      - run: cargo clippy --locked --release --features metal --all-targets -- --deny warnings
      # These open the device by name, so a runner whose GPU cannot run them fails here.
      - name: The kernels against the reference, under Metal's validation
        run: cargo test --locked --release --features metal --lib tests::metal
        env:
          MTL_DEBUG_LAYER: "1"
          MTL_SHADER_VALIDATION: "1"
      - name: Everything, with the model on the GPU
        run: cargo test --locked --release --features metal
