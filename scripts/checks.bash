#!/bin/bash
# What the trial scripts check with. They source this file.

# expect WHAT EXPECTED COMMAND...: ends the script unless the command succeeds and prints that.
expect() {
  local found
  found=$("${@:3}") || fail "$1: the command exited with $?"
  [[ $found == "$2" ]] || fail "$1: expected"$'\n'"$2"$'\n'"but found"$'\n'"$found"
  echo "ok: $1"
}

# eventually WHAT EXPECTED COMMAND...: the same, but gives the command two minutes to come to that.
eventually() {
  local deadline=$((SECONDS + 120)) found
  until found=$("${@:3}" 2>/dev/null) && [[ $found == "$2" ]]; do
    ((SECONDS < deadline)) || break
    sleep 0.2
  done
  expect "$@"
}

fail() {
  echo "error: $1" >&2
  exit 1
}

# write_job NAME: writes NAME.toml, a job of one stage whose keys come from standard input.
write_job() { printf 'name = "%s"\n[[stage]]\nname = "%s"\n%s\n' "$1" "$1" "$(cat)" >"$1.toml"; }

job_state() { shoal status "$1" --json | jq --raw-output .state; }

# reference_word_count FILE...: what examples/word-count.toml must print for the files, by the standard tools.
reference_word_count() (
  export LC_ALL=C
  grep --only-matching --no-filename --extended-regexp '[A-Za-z]+' "$@" | tr '[:upper:]' '[:lower:]' | sort |
    uniq --count | sort -k1,1nr -k2,2 | awk 'NR <= 20 { print $2 "\t" $1 }'
)
