# Completion for fish. The command lists the candidates; see cli/completion.h.
function __graphrun_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l last (commandline --current-token --cut-at-cursor)
    $words[1] --complete $words[2..] "$last" 2>/dev/null
end

complete --command graphrun --no-files --arguments '(__graphrun_complete)'
complete --command graphrun --force-files --condition '__graphrun_complete >/dev/null'
