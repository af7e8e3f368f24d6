// The scripts know nothing of the commands. Each passes the words so far to `shoal __complete`, which
// candidates.hpp describes.
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/print.hpp"

namespace shoal::cli {
namespace {

constexpr std::string_view bash_script = R"sh(# Completion of shoal for bash.
_shoal() {
  local words kind candidate
  # COMP_WORDS is cut at each = and : too. The dot keeps an empty last word.
  # shellcheck disable=SC2162
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  words=("${words[@]/#\~\//"$HOME"/}")
  COMPREPLY=()
  {
    read -r kind _
    while IFS=$'\t' read -r candidate _; do
      printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "$candidate"
    done
  } < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
  case $kind in
  files) compopt -o default ;;
  folders) compopt -o dirnames ;;
  programs) mapfile -t COMPREPLY < <(compgen -c -- "$2") && compopt -o default ;;
  esac
}
complete -F _shoal shoal
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef shoal
# Completion of shoal for zsh.
_shoal() {
  local -a typed=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}") lines candidates
  typed=("${(@)typed/#\~\//$HOME/}")
  lines=("${(@f)$("$typed[1]" __complete "${(@)typed[2,-1]}" 2>/dev/null)}")
  compset -P "${(b)lines[1]#*$'\t'}"
  case ${lines[1]%%$'\t'*} in
  files) _files ;;
  folders) _files -/ ;;
  programs) _command_names -e ;;
  *)
    candidates=("${(@)${(@)${(@)lines[2,-1]//\\/\\\\}//:/\\:}/$'\t'/:}")
    _describe shoal candidates
    ;;
  esac
}
if [[ $funcstack[1] == _shoal ]]; then _shoal; else compdef _shoal shoal; fi
)sh";

constexpr std::string_view fish_script = R"sh(# Completion of shoal for fish.
function __shoal_candidates
    set -l typed (commandline -opc | string replace -r '^~/' $HOME/)
    set -l word (commandline -ct)
    set -l lines ($typed[1] __complete $typed[2..] "$word" 2>/dev/null) || return
    set -l head (string split -m1 -- \t $lines[1])
    set -l rest (string sub -s (math (string length -- $head[2]) + 1) -- "$word")
    set -l candidates $lines[2..]
    switch $head[1]
        case files
            set candidates (complete -C "__shoal_no_such_program $rest")
        case folders
            set candidates (__fish_complete_directories "$rest")
        case programs
            set candidates (complete -C "$rest")
    end
    string join \n -- $head[2]$candidates
end
complete -c shoal -f -a '(__shoal_candidates)'
)sh";

}  // namespace

void completion_command(Arguments& arguments) {
  std::string shell;
  arguments.operand("bash|zsh|fish", shell);
  arguments.parse();

  if (shell == "bash") return print(bash_script);
  if (shell == "zsh") return print(zsh_script);
  if (shell == "fish") return print(fish_script);
  fail(Fault::invalid, "there is no completion for {}{}", quote(shell),
       suggest(shell, std::array<std::string, 3>{"bash", "zsh", "fish"}));
}

}  // namespace shoal::cli
