name: Pull request
on:
  workflow_dispatch:
    inputs:
      pull-request:
        description: Its number or URL
        required: true
      repository:
        description: The repository that it is in
        default: pytorch/rl
      bench:
        description: A pattern of benchmarks. Empty for those that the diff reaches.
      runner:
        description: The label of the runner that measures, if not the variable BENCHMARK_RUNNER
  workflow_call:
    inputs:
      pull-request:
        description: Its number, in the calling repository
        type: string
        required: true
      observatory:
        description: OWNER/NAME of the repository that holds this workflow
        type: string
        required: true
      observatory-ref:
        description: The commit of it to use
        type: string
        required: true
      bench:
        description: A pattern of benchmarks. Empty for those that the diff reaches.
        type: string
      runner:
        description: The label of the runner that measures, if not the variable BENCHMARK_RUNNER
        type: string
    secrets:
      COMMENT_TOKEN:
        description: To comment as someone else than the workflow
        required: false
      READ_TOKEN:
        description: To read private repositories other than the calling one
        required: false
permissions: {}
cache-mode: none
concurrency:
  group: torchrl-asv-${{ inputs.repository }}-${{ inputs.pull-request }}
  cancel-in-progress: true
env:
  REPOSITORY: ${{ inputs.repository || github.repository }}
jobs:
  resolve:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: read
    outputs:
      number: ${{ steps.resolve.outputs.number }}
      base: ${{ steps.resolve.outputs.base }}
      head: ${{ steps.resolve.outputs.head }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
          token: ${{ secrets.READ_TOKEN || github.token }}
      - uses: ./.github/actions/install
      - id: resolve
        run: python -m torchrl_asv.workflows resolve-pull-request
        env:
          PULL_REQUEST: ${{ inputs.pull-request }}
          EVENT_NUMBER: ${{ github.event.pull_request.number }}
          EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
          BENCH: ${{ inputs.bench }}
          GITHUB_TOKEN: ${{ secrets.READ_TOKEN || github.token }}

  measure:
    needs: resolve
    runs-on: ${{ inputs.runner || vars.BENCHMARK_RUNNER || 'ubuntu-24.04' }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
          token: ${{ secrets.READ_TOKEN || github.token }}
      - uses: ./
        with:
          repository: ${{ inputs.repository || github.repository }}
          base: ${{ needs.resolve.outputs.base }}
          head: ${{ needs.resolve.outputs.head }}
          bench: ${{ inputs.bench }}
          token: ${{ secrets.READ_TOKEN || github.token }}
        env:
          TENSORDICT_SOURCE: ${{ vars.TENSORDICT_SOURCE }}
          READ_TOKEN: ${{ secrets.READ_TOKEN }}

  report:
    needs: [resolve, measure]
    if: ${{ !cancelled() && needs.resolve.result == 'success' }}
    # A number and a URL make two groups above, and there is one comment.
    concurrency: torchrl-asv-comment-${{ needs.resolve.outputs.number }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          repository: ${{ inputs.observatory || github.repository }}
          ref: ${{ inputs.observatory-ref || github.sha }}
          token: ${{ secrets.READ_TOKEN || github.token }}
      - uses: ./.github/actions/install
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        # With no artifact, the comment says that there is no verdict.
        continue-on-error: true
        with:
          name: torchrl-asv-comparison
          path: artifacts
      - run: python -m torchrl_asv.workflows report-pull-request
        env:
          NUMBER: ${{ needs.resolve.outputs.number }}
          BASE: ${{ needs.resolve.outputs.base }}
          HEAD: ${{ needs.resolve.outputs.head }}
          MEASURING_RUN: ${{ github.run_id }}
          GITHUB_TOKEN: ${{ secrets.COMMENT_TOKEN || github.token }}
          HAS_COMMENT_TOKEN: ${{ secrets.COMMENT_TOKEN != '' }}
      # Either job may be the required check, so neither is green without the other.
      - if: needs.measure.result != 'success'
        run: echo "The measuring job did not pass. Its summary says why." && exit 1
