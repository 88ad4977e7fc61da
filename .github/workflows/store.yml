# The jobs that write. They run no measured code.
name: Store and publish
on:
  workflow_call:
    inputs:
      range:
        description: What the measuring jobs were given. Empty if none ran.
        type: string
        required: true
      advance:
        description: Whether the next night starts from the end of the range.
        type: boolean
        required: true
      resume:
        description: Whether the next night takes the same range, to finish its blame.
        type: boolean
        default: false
    secrets:
      READ_TOKEN:
        description: To read private repositories other than the calling one
        required: false
permissions: {}
cache-mode: none
env:
  TORCHRL_SOURCE: ${{ vars.TORCHRL_SOURCE }}
  TENSORDICT_SOURCE: ${{ vars.TENSORDICT_SOURCE }}
  READ_TOKEN: ${{ secrets.READ_TOKEN }}
jobs:
  store:
    if: inputs.range != ''
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: results-*
          merge-multiple: true
          path: artifacts
      - run: python -m torchrl_asv.workflows store
        env:
          RANGE: ${{ inputs.range }}
          ADVANCE: ${{ inputs.advance }}
          RESUME: ${{ inputs.resume }}
          GITHUB_TOKEN: ${{ github.token }}

  site:
    needs: store
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    # Each fetches the results only once it is its turn, so the last to deploy has them all.
    concurrency: site
    permissions:
      contents: write
      pages: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: python -m torchrl_asv.workflows publish-site
        env:
          GITHUB_TOKEN: ${{ github.token }}
