package sweep

// MaxFileBytes is the size of the largest file of commands.
const MaxFileBytes = maxTotalBytes
