package canvas

// Rect is a rectangle of cells.
type Rect struct{ X, Y, W, H int }

// Empty reports whether r has no cells.
func (r Rect) Empty() bool { return r.W <= 0 || r.H <= 0 }

// Contains reports whether a cell lies in r.
func (r Rect) Contains(x, y int) bool { return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H }

// Inset returns r less a margin on each side.
func (r Rect) Inset(x, y int) Rect { return Rect{r.X + x, r.Y + y, max(r.W-2*x, 0), max(r.H-2*y, 0)} }

// CutTop splits r after its first n lines.
func (r Rect) CutTop(n int) (top, rest Rect) {
	n = max(min(n, r.H), 0)
	return Rect{r.X, r.Y, r.W, n}, Rect{r.X, r.Y + n, r.W, r.H - n}
}

// CutBottom splits r before its last n lines.
func (r Rect) CutBottom(n int) (rest, bottom Rect) { return r.CutTop(r.H - n) }

// CutLeft splits r after its first n columns.
func (r Rect) CutLeft(n int) (left, rest Rect) {
	n = max(min(n, r.W), 0)
	return Rect{r.X, r.Y, n, r.H}, Rect{r.X + n, r.Y, r.W - n, r.H}
}

// Column returns the i-th of n equal columns of r.
func (r Rect) Column(i, n int) Rect {
	left, right := r.W*i/n, r.W*(i+1)/n
	return Rect{r.X + left, r.Y, right - left, r.H}
}

// Row returns the i-th of n equal rows of r.
func (r Rect) Row(i, n int) Rect {
	top, bottom := r.H*i/n, r.H*(i+1)/n
	return Rect{r.X, r.Y + top, r.W, bottom - top}
}
