function _devtop_refresh --on-event fish_prompt --on-event fish_preexec
    @DEVTOP@ env --shell fish --if-changed | source
end
_devtop_refresh
