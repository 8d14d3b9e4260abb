# The README's GIF. Render it from the repository's root with: vhs demo.tape
Output docs/demo.gif
Require go

Set Shell bash
Set FontFamily "JetBrains Mono, DejaVu Sans"
Set FontSize 14
Set LineHeight 1.0
Set Width 1180
Set Height 780
Set Padding 16
Set Framerate 10
Set CursorBlink false
Set TypingSpeed 20ms
Set Theme { "background": "#121212", "foreground": "#d8dee9", "cursor": "#d8dee9" }

# A scratch binary, settings and locks, so that the recording neither shows nor changes your own.
Hide
Type@1ms `D=$(mktemp -d); trap 'rm -rf "$D"' EXIT; go build -o "$D/devtop" . && cd "$D" && mkdir -p config/devtop && echo BUILT-$?`
Enter
Wait+Screen@15m /BUILT-0/
Type@1ms `export PATH="$D:$PATH" XDG_CONFIG_HOME="$D/config" XDG_STATE_HOME="$D/state" DEVTOP_LOCK_DIR="$D/locks" COLORTERM=truecolor LANG=C.UTF-8`
Enter
Type@1ms `printf 'theme = "dark"\ninterval = "500ms"\n' > config/devtop/config.toml; clear; devtop --demo`
Enter
Wait+Screen /cuda:7/
Sleep 85s # fills the graphs
Show
Sleep 2.5s

# Pick a default, exclude one GPU and lease another.
Down
Sleep 500ms
Type "d"
Sleep 1.5s
Down
Sleep 500ms
Type "x"
Sleep 1.5s
Down
Sleep 500ms
Type "l"
Sleep 2s

# The details of a busy one.
Down
Sleep 500ms
Enter
Sleep 3.5s
Escape
Sleep 700ms
Type "q"

Hide
Wait
Type "clear"
Enter
Show
# A job takes the lease. Then a larger one waits for its turn.
Type "devtop --demo run -- printenv CUDA_VISIBLE_DEVICES"
Enter
Wait
Sleep 1s
Type "devtop --demo run -n 2 --note eval -- sleep 12 2>/dev/null &"
Enter
Sleep 700ms
Type "devtop --demo list"
Enter
Wait
Sleep 2s
Type "devtop --demo run -n 4 --wait -- printenv CUDA_VISIBLE_DEVICES"
Enter
Wait@30s
Sleep 3s
