_devtop_refresh() {
  local previous=$?
  eval "$(@DEVTOP@ env --shell bash --if-changed)"
  return "$previous"
}
_devtop_arm() {
  local previous=$?
  _devtop_armed=1
  return "$previous"
}
# Catches a default picked while the prompt was showing. Its argument keeps $_ intact.
_devtop_before_command() {
  if [[ -n ${_devtop_armed-} && -z ${COMP_LINE-} ]]; then
    _devtop_armed=
    _devtop_refresh
  fi
  return 0
}
if [[ ${PROMPT_COMMAND[*]-} != *_devtop_refresh* ]]; then
  PROMPT_COMMAND=$'_devtop_refresh\n'${PROMPT_COMMAND-}$'\n_devtop_arm'
  if [[ -n ${bash_preexec_imported-} ]]; then
    preexec_functions+=(_devtop_refresh)
  elif [[ -z $(trap -p DEBUG) ]]; then
    trap '_devtop_before_command "$_"' DEBUG
  fi
fi
_devtop_refresh
