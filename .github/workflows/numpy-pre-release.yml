name: numpy-pre-release

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.15
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Built against the stable NumPy and run with the coming one, as a published wheel will be.
      - run: pip install -e . pytest hypothesis cloudpickle
      - run: pip install --upgrade --pre --only-binary numpy numpy
      - run: pytest --ignore tests/gpu --ignore tests/ecosystem -k "not stubs"
