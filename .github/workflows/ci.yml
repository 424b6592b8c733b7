name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: json-schema-org/JSON-Schema-Test-Suite
          ref: 44401e0c046704b476ec9d2e2fccdaee618f259d
          path: target/json-schema-test-suite
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: .ci/run
        env:
          CALLPACT_SUITE: ${{ github.workspace }}/target/json-schema-test-suite
