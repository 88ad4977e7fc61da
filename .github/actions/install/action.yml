name: Install torchrl-asv
description: Python and the tooling.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
      with:
        python-version: "3.11"
    - run: .github/install python
      shell: bash
