# The tests and the release files, on the real systems. `.ci/run` has the other checks.
name: Systems

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      # Recordings and expected texts are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Allow the user namespaces that the sandbox needs
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The soak and the benchmarks read Linux's /proc.
      - run: >-
          cargo test --locked --no-fail-fast --workspace
          --exclude jobs-soak --exclude jobs-bench --exclude jobs-temporal --exclude jobs-postgres
      - name: Test with the runner's PowerShell
        if: ${{ !cancelled() }}
        run: cargo test --locked -p tool-shell -p jobs-platform-tests --tests pwsh -- --ignored
      - name: Test what Wine cannot
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        run: cargo test --locked -p jobs-control -- --ignored

  release:
    if: github.event_name != 'pull_request'
    needs: test
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the static binary, as a wheel and for npm
        if: runner.os == 'Linux'
        run: packaging/build
      - name: Build the binary, as a wheel
        if: runner.os != 'Linux'
        working-directory: packaging
        run: >-
          pipx run --spec "$(grep '^maturin' requirements.txt)"
          maturin build --release --locked --strip --out ../target/packages
      - name: Run the binary from the wheel, and pack it alone
        run: |
          python -m zipfile --extract target/packages/*.whl wheel
          chmod +x wheel/*.data/scripts/*
          cd wheel/*.data/scripts
          ./jobhost run 'echo works'
          cp "$GITHUB_WORKSPACE/LICENSE" .
          tar -czf "../../../target/packages/jobhost-$(rustc --print host-tuple).tar.gz" ./*
      - uses: actions/upload-artifact@v4
        with:
          name: jobhost-${{ runner.os }}-${{ runner.arch }}
          path: target/packages
          if-no-files-found: error
