name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions: {}
cache-mode: none
# One at a time, so that no regression is reported twice.
concurrency: nightly
env:
  TORCHRL_SOURCE: ${{ vars.TORCHRL_SOURCE }}
  TENSORDICT_SOURCE: ${{ vars.TENSORDICT_SOURCE }}
  READ_TOKEN: ${{ secrets.READ_TOKEN }}
jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      range: ${{ steps.plan.outputs.range }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: plan
        run: python -m torchrl_asv.workflows plan-nightly

  measure:
    needs: plan
    if: needs.plan.outputs.range != ''
    runs-on: ${{ vars.BENCHMARK_RUNNER || 'ubuntu-24.04' }}
    permissions:
      contents: read
    outputs:
      covered: ${{ steps.measure.outputs.covered }}
      unfinished: ${{ steps.measure.outputs.unfinished }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - id: measure
        run: python -m torchrl_asv.workflows measure-nightly
        timeout-minutes: 335
        env:
          RANGE: ${{ needs.plan.outputs.range }}
          BENCH: ${{ vars.NIGHTLY_BENCH }}
          BUDGET: 140m
          TORCHRL_ASV_MACHINE_KIND: ${{ runner.environment == 'github-hosted' && 'github-hosted' || '' }}
      - run: python -m torchrl_asv.workflows pack
        if: ${{ !cancelled() }}
        env:
          WORKER: nightly
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: ${{ !cancelled() }}
        with:
          name: results-nightly
          path: artifacts
          overwrite: true

  store:
    needs: [plan, measure]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    uses: ./.github/workflows/store.yml
    permissions:
      contents: write
      pages: write
    secrets:
      READ_TOKEN: ${{ secrets.READ_TOKEN }}
    with:
      range: ${{ needs.plan.outputs.range }}
      advance: ${{ needs.measure.outputs.covered == 'true' }}
      resume: ${{ needs.measure.outputs.unfinished == 'true' }}

  alert:
    needs: store
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: python -m torchrl_asv.workflows fetch-results
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: python -m torchrl_asv.workflows alert
        env:
          GITHUB_TOKEN: ${{ github.token }}
