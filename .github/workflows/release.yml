# Builds the command, the wheels and the npm package for each platform, as artifacts of the run. It publishes nothing.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: The command
        run: |
          cargo install --locked --path crates/callpact-cli --root out
          out/bin/callpact parse examples/forecast.schema.json examples/forecast.call.txt
          tar -czf "out/callpact-$RUNNER_OS-$RUNNER_ARCH.tar.gz" LICENSE -C out/bin .
      - name: The wheel
        run: |
          python -m pip install maturin
          maturin build --release --out out
          python -m pip install out/*.whl
          python -c 'import callpact; assert callpact.parse("number[]", "[1,]").unwrap() == [1]'
      - name: The addon
        run: |
          npm ci
          node -e 'if (!require(".").parse({ type: "array" }, "[1,]").ok) process.exit(1)'
          node bindings/node/dist/command/callpact.js parse examples/forecast.schema.json examples/forecast.call.txt
          cp bindings/node/dist/*.node out
      - uses: actions/upload-artifact@v4
        with:
          name: built-${{ matrix.os }}
          path: |
            out/*.tar.gz
            out/*.whl
            out/*.node
  npm:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          pattern: built-*
          path: out
          merge-multiple: true
      - run: rustup toolchain install 1.95 --profile minimal --target wasm32-unknown-unknown && rustup default 1.95
      - name: One package with every platform's addon, and the WebAssembly build
        run: |
          npm ci --ignore-scripts
          node bindings/node/scripts/build.mjs --no-addon --wasm
          cp out/*.node bindings/node/dist
          npm pkg delete scripts.prepare
          npm pack
      - name: Bundlers, Chromium and workerd
        run: CALLPACT_CHROMIUM=$(command -v google-chrome) .ci/release-web callpact-*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: callpact-*.tgz
