# shellcheck shell=bash
# Completes warpwise from its own --help, so that it always fits the installed version.

# One line for each option of a command: "--format FORMAT text (default), json or csv".
_warpwise_options() {
  "$1" "$2" --help 2>/dev/null | sed -n '/^Options:/,/^$/p' |
    sed -E 's/^  (-. \[ )?(--[^ ]+)( \])?/\t\2/; s/ +/ /g' | tr -d '\n' | tr '\t' '\n' | tr -s ' '
}

# The values that an option takes, from its line.
_warpwise_values() {
  local program=$1 name value text
  read -r name value text
  case "$name $value" in
    "--gpu "*) "$program" occupancy --list | sed -E 's/ +[^ ]+ +[^ ]+ SMs$//; s/ /-/g' | tr '[:upper:]' '[:lower:]' ;;
    "--cc "*) "$program" occupancy --list | awk '!seen[$(NF - 2)]++ { print $(NF - 2) }' ;;
    "--group "*) compgen -g ;;
    *" "*"|"*) tr '|' '\n' <<<"$value" ;;
    # A list starts with the default, or follows "of:".
    *) sed -nE 's/^([a-z-]+) \(default\)/\1/p; s/.* of: (.* or [a-z]+).*/\1/p' <<<"$text" |
      sed -E 's/,? or |, /\n/g' | cut -d ' ' -f 1 ;;
  esac
}

# When it offers nothing, bash offers files.
_warpwise() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 words options index
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
    words=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+)  +.*/\1/p')
    [[ $current != -* ]] || words='--help --version'
  else
    for ((index = 2; index < COMP_CWORD; ++index)); do
      [[ ${COMP_WORDS[index]} == -- ]] || continue
      # The rest is another program's command line, which the bash-completion package can complete.
      if declare -F _command_offset >/dev/null; then _command_offset $((index + 1)); fi
      return
    done
    options=$(_warpwise_options "$program" "${COMP_WORDS[1]}")
    # Bash splits --format=json into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    if [[ $current == -* ]]; then
      words=$(grep -oE '^--[^ ]+' <<<"$options")
    else
      words=$(awk -v option="$previous" '$1 == option' <<<"$options" | _warpwise_values "$program")
    fi
  fi
  # Of a list with commas, the last item is completed.
  mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" -W "$words" -- "${current##*,}")
}

complete -o bashdefault -o default -F _warpwise warpwise
