function _devtop_refresh --on-event fish_prompt --on-event fish_preexec --on-signal URG
    if test -x @DEVTOP@
        @DEVTOP@ @ARGS@ | source
    else if command -q devtop
        command devtop @ARGS@ | source
    else if not set -q _devtop_missed
        echo @MISSING@ >&2
        set -g _devtop_missed 1
    end
end
_devtop_refresh
