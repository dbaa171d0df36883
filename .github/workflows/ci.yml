name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  tests:
    name: Lint and tests
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/facehil/*
            !~/.cache/facehil/images
          key: tests-${{ runner.os }}-${{ hashFiles('host/facehil/provision/*.py', 'sim/renode/*.cs') }}
      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends qemu-system-arm gcc-arm-none-eabi binutils-arm-none-eabi \
            fontconfig fonts-noto-core fonts-noto-color-emoji
          pip install tox
      - run: tox -- --junitxml=build/pytest.xml
      - run: tox -e docs
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: pytest-results
          path: build/pytest.xml
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/docs

  suites:
    name: Suites on the stand-in kernel
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          artifact-name: report-stand-in

  zephyr:
    name: Suites on Zephyr
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      FACEHIL_KERNEL: zephyr
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # The checkout becomes the west workspace, and firmware/west.yml pins Zephyr.
      - uses: zephyrproject-rtos/action-zephyr-setup@v1.0.14
        with:
          app-path: firmware
          toolchains: arm-zephyr-eabi
      - run: echo "ZEPHYR_BASE=$(west list --format '{abspath}' zephyr)" >> "$GITHUB_ENV"
      - uses: ./
        with:
          artifact-name: report-zephyr
          # Once a run of this job has been accepted, it is compared like any other.
          require-baseline: ${{ hashFiles('reports/baseline/*_zephyr_*') != '' }}

  keywords:
    name: Publish the keyword reference
    if: ${{ github.event_name == 'push' }}
    needs: tests
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}FaceHil.html
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
