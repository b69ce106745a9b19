package computer

import (
	"bytes"
	"context"
	"hash/maphash"
	"image"
	"image/png"
	"sync"
	"time"

	"golang.org/x/image/draw"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/internal/gesture"
)

// fit returns the largest size of the same shape that lies within limit.
func fit(size, limit image.Point) image.Point {
	if size.X*limit.Y > size.Y*limit.X {
		return image.Pt(limit.X, max(size.Y*limit.X/size.X, 1))
	}
	return image.Pt(max(size.X*limit.Y/size.Y, 1), limit.Y)
}

func rescale(p, from, to image.Point) image.Point {
	return image.Pt((p.X*to.X+from.X/2)/from.X, (p.Y*to.Y+from.Y/2)/from.Y)
}

// area is the part of the screen that a zoom asks for.
func (c *computer) area(s gesture.Step) image.Rectangle {
	return image.Rectangle{rescale(image.Pt(*s.X, *s.Y), c.shown, c.real), rescale(image.Pt(*s.ToX, *s.ToY), c.shown, c.real)}.Canon()
}

// capture returns the screen. After an action it first gives the screen up to two
// seconds to hold still.
func capture(ctx context.Context, s Screen, acted bool) (*image.RGBA, error) {
	picture, err := s.Capture(ctx)
	for tries, still := 0, 0; acted && err == nil && tries < 20 && still < 2; tries++ {
		before := picture
		if err = Sleep(ctx, 100*time.Millisecond); err != nil {
			break
		}
		if picture, err = s.Capture(ctx); err == nil && bytes.Equal(before.Pix, picture.Pix) {
			still++
		} else {
			still = 0
		}
	}
	return picture, err
}

// lastShot remembers the picture that was sent last, and to whom.
type lastShot struct {
	mu   sync.Mutex
	hash maphash.Hash
	sum  uint64
}

func (l *lastShot) repeats(picture *image.RGBA, area image.Rectangle, view string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hash.Reset()
	l.hash.WriteString(view + area.String())
	l.hash.Write(picture.Pix)
	before := l.sum
	l.sum = l.hash.Sum64()
	return l.sum == before
}

// show returns the screenshot for a step, or none if the caller has just seen it.
func (c *computer) show(picture *image.RGBA, step gesture.Step, view string) ([]toolpost.Media, error) {
	area, size := picture.Rect, c.shown
	if step.Action == "zoom" {
		area = c.area(step)
		size = fit(area.Size(), c.shown)
	}
	if c.last.repeats(picture, area, view) {
		return nil, nil
	}
	if area != picture.Rect || size != area.Size() {
		scaled := image.NewRGBA(image.Rectangle{Max: size})
		draw.BiLinear.Scale(scaled, scaled.Rect, picture, area, draw.Src, nil)
		picture = scaled
	}
	var file bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, picture)
	return []toolpost.Media{{Type: "image/png", Name: "screenshot.png", Data: file.Bytes()}}, err
}
