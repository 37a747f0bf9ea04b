# A tag such as v1.2.0 drafts a release. Started by hand, it only keeps the files as artefacts.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        # A bundle runs on systems as new as the one that built it, so these are old on purpose.
        os: [ubuntu-22.04, windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        run: |
          .ci/system-packages
          sudo apt-get install -y --no-install-recommends xvfb xauth
      # With CUDA, a bundle is larger than a release's file may be.
      - run: python packaging/bootstrap.py bundle --torch cpu

      - name: Install it and run it, on Linux
        if: runner.os == 'Linux'
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
          "$RUNNER_TEMP/slidelight/install.sh"
          xvfb-run -a python packaging/bundle/smoke.py ~/.local/bin/slidelight
          "$RUNNER_TEMP/slidelight/install.sh" --uninstall
      - name: Install it and run it, on Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $setup = Start-Process (Get-Item dist\*.exe).FullName '/VERYSILENT /SUPPRESSMSGBOXES' -Wait -PassThru
          if ($setup.ExitCode) { exit $setup.ExitCode }
          python packaging/bundle/smoke.py "$env:LOCALAPPDATA\Programs\Slidelight\slidelight.exe"
      - name: Mount it and run it, on macOS
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -nobrowse -mountpoint "$RUNNER_TEMP/disk"
          python packaging/bundle/smoke.py "$RUNNER_TEMP/disk/Slidelight.app/Contents/MacOS/slidelight"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os }}
          path: dist/slidelight-*
          if-no-files-found: error
          compression-level: 0

  wheel:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip wheel --no-deps --wheel-dir dist .
      - name: Check that the tag is the package's version
        if: github.ref_type == 'tag'
        run: test -f "dist/slidelight-${GITHUB_REF_NAME#v}-py3-none-any.whl"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl

  draft:
    if: github.ref_type == 'tag'
    needs: [bundle, wheel]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum slidelight-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --title "Slidelight ${GITHUB_REF_NAME#v}" --generate-notes slidelight-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
