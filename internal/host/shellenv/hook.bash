_devtop_exports() {
  builtin hash -r
  if [[ -x @DEVTOP@ ]]; then
    @DEVTOP@ @ARGS@
  elif builtin type -P devtop >/dev/null; then
    command devtop @ARGS@
  elif [[ -z ${_devtop_missed-} ]]; then
    builtin echo @MISSING@ >&2
    builtin echo _devtop_missed=1
  fi
}
# The trap is dropped because, under set -T, its output would reach eval.
_devtop_refresh() {
  local previous=$?
  eval "$({ builtin trap - DEBUG; } >&2; _devtop_exports)"
  return "$previous"
}
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && shopt -q promptvars; then
  # PS0 is expanded between Enter and the command, so the DEBUG trap stays free for other programs.
  # It runs in a subshell, which asks this shell to refresh by a signal that nothing else minds.
  _devtop_check() {
    [[ -z $(_devtop_exports 2>/dev/null) ]] || builtin kill -URG $$
  }
  # The argument keeps $_ intact. bash-preexec has just taken this call for the command line.
  _devtop_signalled() {
    _devtop_refresh || :
    [[ $BASH_COMMAND != __bp_interactive_mode* ]] || __bp_preexec_interactive_mode=on
  }
  trap '_devtop_signalled "$_"' URG
  _devtop_install() {
    [[ ${PS0-} == *_devtop_check* ]] || PS0+='${_devtop_on_prompt:+$({ builtin trap - DEBUG; } >&2; _devtop_check)}'
  }
  _devtop_prompt() {
    local previous=$?
    _devtop_install # again, if another program has replaced PS0
    _devtop_refresh || :
    return "$previous"
  }
  _devtop_install
  _devtop_on_prompt='_devtop_prompt && :'
else
  # Older bash has only the DEBUG trap, which is taken if it is free. A function cannot see that.
  _devtop_before_command() {
    [[ $BASH_COMMAND == *_devtop_* || ${PROMPT_COMMAND[*]-} == *"$BASH_COMMAND"* || -n ${COMP_LINE-}${READLINE_LINE+x} ||
      -z ${_devtop_armed-} ]] || { _devtop_armed=; _devtop_refresh || :; }
  }
  _devtop_return() { return "$_devtop_status"; }
  _devtop_on_prompt='_devtop_status=$?
    [[ -n ${FUNCNAME-}$(trap -p DEBUG) ]] || trap "_devtop_before_command \"\$_\"" DEBUG
    _devtop_refresh || :
    _devtop_armed=1; _devtop_return && :'
  preexec_functions+=(_devtop_refresh)
fi
# PS0 and PROMPT_COMMAND may be exported, so their parts do nothing in a shell without this hook.
if [[ ${PROMPT_COMMAND[*]-} != *_devtop_on_prompt* ]]; then
  printf -v PROMPT_COMMAND %s 'eval "${_devtop_on_prompt-(exit $?)}" && :'"${PROMPT_COMMAND:+$'\n'$PROMPT_COMMAND}" 2>/dev/null || :
fi
_devtop_refresh || :
