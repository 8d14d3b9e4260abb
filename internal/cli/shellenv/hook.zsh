_devtop_refresh() {
  eval "$(@DEVTOP@ env --shell zsh --if-changed)"
}
autoload -Uz add-zsh-hook
add-zsh-hook precmd _devtop_refresh
add-zsh-hook preexec _devtop_refresh
_devtop_refresh
