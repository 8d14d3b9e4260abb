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
Type@1ms `D=$(mktemp -d); trap 'rm -rf "$D"' EXIT; . scripts/cgo-flags; go build -o "$D/devtop" . && cd "$D" && mkdir -p config/devtop && echo BUILT-$?`
Enter
Wait+Screen@15m /BUILT-0/
Type@1ms `export PATH="$D:$PATH" XDG_CONFIG_HOME="$D/config" XDG_STATE_HOME="$D/state" DEVTOP_LOCK_DIR="$D/locks" COLORTERM=truecolor LANG=C.UTF-8`
Enter
Type@1ms `printf 'theme = "dark"\ninterval = "500ms"\n' > config/devtop/config.toml`
Enter
Type@1ms `clear; devtop --demo`
Enter
Wait+Screen /cuda:7/
Sleep 20s # fills some of the CPU's graph; the simulated GPUs bring their own past
Show
Sleep 4s

# The sweep: its live log, the run that ran out of memory, and then the best run first.
Type "J"
Sleep 3.5s
Type "/failed"
Enter
Sleep 2s
Escape
Sleep 300ms
Type ">"
PageUp
Sleep 1.5s
Type "p"
Sleep 4s
Tab
Sleep 2.5s
Type "J"
Sleep 1s

# Lease a free GPU.
Down
Sleep 500ms
Type "l"
Sleep 2s

# Why is the largest job slow?
Tab
Sleep 700ms
Enter
Sleep 4s

Hide
Type "q"
Wait
