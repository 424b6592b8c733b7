#!/usr/bin/env bash
# The action's one step. It prints annotations, adds the Markdown report to the job's summary, and ends with the
# worst exit status of callpact.
set -eo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
: >"$scratch/report"
status=0

# Sets `lines` to the lines of $1 that are not blank, without the spaces around them.
split_lines() {
  local line
  lines=()
  while read -r line; do
    if [ -n "$line" ]; then lines+=("$line"); fi
  done <<<"${1//$'\r'/}"
}

# Runs the command $1 of callpact with the other arguments, once for each form of its report.
gate() {
  local name=$1 code=0
  shift
  "$callpact" "$name" --format github "$@" 2>"$scratch/errors" || code=$?
  "$callpact" "$name" --format markdown "$@" >>"$scratch/report" 2>/dev/null || true
  echo >>"$scratch/report"
  if [ -s "$scratch/errors" ]; then
    # These lines quote files, and the runner would look for commands in them.
    local token
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    printf '::stop-commands::%s\n%s\n::%s::\n' "$token" "$(cat "$scratch/errors")" "$token"
  fi
  if ((code > status)); then status=$code; fi
}

# Prints a name under which this clone has the revision $1. A checkout has only one commit by default.
fetched() {
  local depth=()
  if [[ $1 != -* ]] && ! git rev-parse --verify --quiet "$1^{commit}" >/dev/null 2>&1; then
    if [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" = true ]; then depth=(--depth=1); fi
    if git fetch --quiet --no-tags "${depth[@]}" origin -- "${1#origin/}" 2>/dev/null; then
      git rev-parse FETCH_HEAD
      return
    fi
  fi
  # If it is not there, callpact says why.
  printf '%s\n' "$1"
}

callpact=${INPUT_COMMAND:-callpact}
if [ -z "$INPUT_COMMAND" ] && ! command -v callpact >/dev/null; then
  root=${RUNNER_TEMP:-$scratch}/callpact
  cargo install --quiet --locked --path "$(dirname "$0")/../crates/callpact-cli" --root "$root"
  callpact=$root/bin/callpact
fi

split_lines "$INPUT_FILES"
files=("${lines[@]}")
split_lines "$INPUT_CONTRACTS"
if ((${#lines[@]} > 0 || ${#files[@]} == 0)); then
  gate check -- "${lines[@]}"
fi

if ((${#files[@]} > 0)); then
  # The push that makes a branch replaces no commit, and names one that is all zeros.
  if [[ $BASE_COMMIT != *[!0]* ]]; then BASE_COMMIT=origin/$DEFAULT_BRANCH; fi
  against=$(fetched "${INPUT_AGAINST:-$BASE_COMMIT}")
  split_lines "$INPUT_DIFF_OPTIONS"
  if [ -n "$INPUT_ACCEPT_FILE" ]; then lines+=("--accept-file=$INPUT_ACCEPT_FILE"); fi
  gate diff "--against=$against" "${lines[@]}" -- "${files[@]}"
fi

# GitHub drops a summary of more than 1 MiB. A line that is cut could leave a code span open, so it goes whole.
if (($(wc -c <"$scratch/report") > 1000000)); then
  head -c 1000000 "$scratch/report" | sed '$d' >>"$GITHUB_STEP_SUMMARY"
  printf '\nThe report is cut short here.\n' >>"$GITHUB_STEP_SUMMARY"
else
  cat "$scratch/report" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
