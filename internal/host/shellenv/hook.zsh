_devtop_refresh() {
  if [[ -x @DEVTOP@ ]]; then
    eval "$(@DEVTOP@ @ARGS@)"
  elif (hash -r; whence -p devtop >/dev/null); then
    eval "$(hash -r; command devtop @ARGS@)"
  elif [[ -z ${_devtop_missed-} ]]; then
    echo @MISSING@ >&2
    typeset -g _devtop_missed=1
  fi
}
trap _devtop_refresh URG
autoload -Uz add-zsh-hook
add-zsh-hook precmd _devtop_refresh
add-zsh-hook preexec _devtop_refresh
_devtop_refresh
