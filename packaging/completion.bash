# shellcheck shell=bash
# Completion for bash. The command lists the candidates; see cli/completion.h.
_graphrun() {
  local line=${COMP_LINE:0:COMP_POINT} words found candidate takes_file=false
  # shellcheck disable=SC2162 # a backslash must keep a space in its word
  read -a words <<<"$line"
  [[ $line == *[^\\][[:space:]] ]] && words+=("")
  local kept=${words[-1]%"$2"} # bash replaces only what follows an equals sign
  found=$("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null) && takes_file=true

  COMPREPLY=()
  [[ $found ]] && while IFS=$'\t' read -r candidate _; do
    COMPREPLY+=("${candidate#"$kept"}")
  done <<<"$found"
  [[ $found == *= ]] && compopt -o nospace
  if $takes_file; then
    compopt -o default -o filenames
    [[ $found ]] && mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  fi
  return 0
}

complete -F _graphrun graphrun
