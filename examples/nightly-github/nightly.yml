# A nightly release. Copy this to .github/workflows/ in a workspace; README.md beside it lists what to set.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  # The plan travels as an artifact, so no worker can change it.
  PLAN: ./plan.json
  ROCKPKG_CACHE: ${{ vars.CACHE_BUCKET }}
  AWS_ENDPOINT_URL: ${{ vars.S3_ENDPOINT }}
  # These may write to the cache, and to nothing else.
  AWS_ACCESS_KEY_ID: ${{ secrets.CACHE_KEY_ID }}
  AWS_SECRET_ACCESS_KEY: ${{ secrets.CACHE_SECRET }}

jobs:
  plan:
    runs-on: ${{ vars.BUILD_RUNNER }}
    outputs:
      work: ${{ steps.plan.outputs.work }}
    env:
      # These may only read the cache.
      AWS_ACCESS_KEY_ID: ${{ secrets.PLAN_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.PLAN_SECRET }}
    steps:
      - uses: actions/checkout@v5
      - id: plan
        run: |
          work=$(rockpkg plan --channel nightly --release next --save "$PLAN" --ci github)
          echo "work=$work" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with: { name: plan, path: plan.json, overwrite: true }

  # The jobs of one matrix cannot wait for each other, so tasks that need others come in a later wave.
  wave-1:
    needs: plan
    if: fromJSON(needs.plan.outputs.work).waves[0]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.work).waves[0] }}
    runs-on: ${{ vars.BUILD_RUNNER }}
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: plan }
      - run: rockpkg task "$TASKS" --plan "$PLAN"
        env:
          TASKS: ${{ matrix.tasks }}

  wave-2:
    needs: [plan, wave-1]
    if: fromJSON(needs.plan.outputs.work).waves[1]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.work).waves[1] }}
    runs-on: ${{ vars.BUILD_RUNNER }}
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: plan }
      - run: rockpkg task "$TASKS" --plan "$PLAN"
        env:
          TASKS: ${{ matrix.tasks }}

  wave-3:
    needs: [plan, wave-2]
    if: fromJSON(needs.plan.outputs.work).waves[2]
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.work).waves[2] }}
    runs-on: ${{ vars.BUILD_RUNNER }}
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: plan }
      - run: rockpkg task "$TASKS" --plan "$PLAN"
        env:
          TASKS: ${{ matrix.tasks }}

  # A job for each target and root. A test that has passed with the same files is not run again.
  test:
    needs: [plan, wave-1, wave-2, wave-3]
    if: ${{ !failure() && !cancelled() && fromJSON(needs.plan.outputs.work).tests }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.work).tests }}
    # To run the tests that need a GPU too, pick a runner by `matrix.target` where `matrix.gpu` is true.
    runs-on: ${{ vars.BUILD_RUNNER }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: plan }
      - run: rockpkg task "$TASKS" --plan "$PLAN"
        env:
          TASKS: ${{ matrix.tasks }}

  publish:
    needs: [plan, wave-1, wave-2, wave-3, test]
    # A wave with nothing to build is skipped, which must not skip this.
    if: ${{ !failure() && !cancelled() }}
    runs-on: ${{ vars.SIGNING_RUNNER }}
    # Only this environment has the signing key and the repository's credentials.
    environment: release
    env:
      ROCKPKG_OUT: ${{ vars.REPOSITORY_BUCKET }}
      ROCKPKG_BASE_URL: ${{ vars.REPOSITORY_URL }}
      AWS_ACCESS_KEY_ID: ${{ secrets.RELEASE_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.RELEASE_SECRET }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: plan }
      - name: Hand over the key
        run: |
          (umask 077 && printenv SIGNING_KEY >"$RUNNER_TEMP/key.asc")
          echo "ROCKPKG_KEY=$RUNNER_TEMP/key.asc" >>"$GITHUB_ENV"
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
      - run: rockpkg build --plan "$PLAN"
      - run: rockpkg verify --channel nightly
      - run: rockpkg repo prune --channel nightly --keep 14
