name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-node@v4
        with:
          node-version: "26"
      - run: rustup update stable
      - run: bash .ci/run

  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - id: gate
        uses: ./
        with:
          policy: policies/nyc-local-law-144.fair
          data: examples/adult_scored.parquet
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: fairness-report
          path: ${{ steps.gate.outputs.html }}
