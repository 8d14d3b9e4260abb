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
# A stand-in for training, which runs out of memory at the largest learning rate.
Type@1ms `printf '%s\n' '#!/bin/sh' '[ $2 = 0.1 ] && { echo "torch.OutOfMemoryError: CUDA out of memory."; exit 1; }' 'for e in $(seq 12); do echo "epoch $e  loss 0.$((900 / e + 99))"; sleep 0.6; done' > train; chmod +x train`
Enter
Type@1ms `clear; devtop --demo`
Enter
Wait+Screen /cuda:7/
Sleep 20s # fills some of the CPU's graph; the simulated GPUs bring their own past
Show
Sleep 4s

# Pick a default, exclude one GPU and lease another.
Down
Sleep 500ms
Type "d"
Sleep 1.2s
Down
Sleep 500ms
Type "x"
Sleep 1.2s
Down
Sleep 500ms
Type "l"
Sleep 1.5s

# Why is the largest job slow?
Tab
Sleep 700ms
Enter
Sleep 5s
Type "q"

Hide
Wait
Type "clear"
Enter
Show
# A job takes the lease. Then a sweep is queued.
Type "devtop --demo run -- printenv CUDA_VISIBLE_DEVICES"
Enter
Wait
Sleep 1s
Type "devtop --demo submit --name sweep --each lr=0.1,0.03,0.01,0.003,0.001 -- ./train --lr {lr}"
Enter
Wait
Sleep 1s
Type "devtop --demo queue"
Enter
Wait
Sleep 2.5s

# The sweep and its logs, in the monitor.
Type "devtop --demo"
Enter
Wait+Screen /q quit/
Sleep 1s
Type "J"
Sleep 4s
Down 4
Sleep 3s

Hide
Type "q"
Wait
Type "devtop --demo cancel --all; devtop --demo wait"
Enter
Wait@30s
