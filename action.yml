name: tabvet
description: Check tables against their contract, and annotate the bad cells.
inputs:
  data:
    description: The data to check, one path, glob or URL on each line. By default, every table's source.
    default: ""
  contract:
    description: The contract, or its folder.
    default: tabvet.yaml
  args:
    description: Further arguments for `tabvet check`, separated by spaces.
    default: ""
  extras:
    description: Extras to install, separated by commas.
    default: ""
  python-version:
    description: The Python to run tabvet with. The job's own is left alone.
    default: "3.12"
outputs:
  sarif:
    description: The path of the report as SARIF.
    value: ${{ steps.check.outputs.sarif }}
  junit:
    description: The path of the report as JUnit XML.
    value: ${{ steps.check.outputs.junit }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        home="$RUNNER_TEMP/tabvet"
        "$PYTHON" -m venv "$home"
        programs="$home/bin"
        [ -d "$programs" ] || programs="$home/Scripts"
        "$programs/python" -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "tabvet=$programs/tabvet" >> "$GITHUB_OUTPUT"
    - id: check
      shell: bash
      # Inputs arrive as variables, so that no part of one is read as shell code.
      env:
        TABVET: ${{ steps.install.outputs.tabvet }}
        DATA: ${{ inputs.data }}
        CONTRACT: ${{ inputs.contract }}
        ARGS: ${{ inputs.args }}
      run: |
        report="$(mktemp -d "$RUNNER_TEMP/tabvet-XXXXXX")/report"
        echo "sarif=$report.sarif" >> "$GITHUB_OUTPUT"
        echo "junit=$report.xml" >> "$GITHUB_OUTPUT"
        read -r -a words <<< "${ARGS//$'\n'/ }"
        words+=(--)
        while IFS= read -r line; do
          [ -z "$line" ] || words+=("$line")
        done <<< "$DATA"
        status=0
        "$TABVET" check -c "$CONTRACT" --format github \
          -o "$report.sarif" -o "$report.xml" -o "$report.md" "${words[@]}" || status=$?
        [ ! -f "$report.md" ] || cat "$report.md" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
