#compdef graphrun
# Completion for zsh. The command lists the candidates; see cli/completion.h.
local found takes_file=false
found=$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null) && takes_file=true

local -a candidates=(${${${(f)found}//:/\\:}/$'\t'/:}) suffix
[[ $found == *= ]] && suffix=(-S '')
_describe graphrun candidates "$suffix[@]"
if $takes_file; then
  compset -P 1 '--*='
  compset -P 1 '*='
  _files
fi
((compstate[nmatches]))
