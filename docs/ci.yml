# A workflow for GitHub Actions: copy it to .github/workflows/samebits.yml.
# Record the trace on the GPU, and commit it:  samebits run --device gpu --trace gpu.trace train.py
name: same bits
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      # requirements.txt pins PyTorch and the other libraries. It need not name samebits.
      - name: Install the script's libraries
        run: pip install -r requirements.txt
      # Here samebits is a submodule, or a copy, in the folder samebits. If you keep it in a
      # repository on GitHub, you can write `uses: OWNER/REPO@REF` and need no such folder.
      - name: Check the first steps of the GPU's run
        uses: ./samebits
        with:
          run: train.py
          expect: gpu.trace
          steps: 10
