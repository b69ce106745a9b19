package files

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/toolpost/toolpost/internal/preview"
)

const (
	scanBlock = 128 << 10
	// longestLine is where a line is searched in pieces.
	longestLine = 16 << 20
	// shownLine is how much of a matching line is returned.
	shownLine = 300
)

// scanner searches one file after another, reusing its memory.
type scanner struct {
	*pattern
	wanted        int // matches, after which a file is left
	block, lowers []byte
	next          []int // where each clue next occurs in the block
}

func (s *scanner) scan(ctx context.Context, r io.Reader, found func(line int, text string)) error {
	if s.block == nil {
		s.block, s.next = make([]byte, scanBlock), make([]int, len(s.clues))
	}
	n, err := io.ReadFull(r, s.block)
	if wide := utf16(s.block[:n]); wide != nil {
		r = wide.NewDecoder().Reader(io.MultiReader(bytes.NewReader(slices.Clone(s.block[:n])), r))
		n, err = io.ReadFull(r, s.block)
	} else if isBinary(s.block[:n]) {
		return nil
	} else if bytes.HasPrefix(s.block[:n], utf8Mark) {
		n = copy(s.block, s.block[len(utf8Mark):n])
	}
	if breaksAtCR(s.block[:n]) {
		r = crAsLF{io.MultiReader(bytes.NewReader(slices.Clone(s.block[:n])), r)}
		n, err = io.ReadFull(r, s.block)
	}
	for line, left := 1, s.wanted; ; {
		end := n
		if i := bytes.LastIndexByte(s.block[:n], '\n'); err == nil && (i >= 0 || n < longestLine) {
			end = i + 1
		}
		if left -= s.scanLines(s.block[:end], line, left, found); left == 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err := firstError(ctx, err); err != nil {
			return err
		}
		line += bytes.Count(s.block[:end], []byte{'\n'})
		kept := copy(s.block, s.block[end:n])
		if kept == len(s.block) {
			s.block = append(s.block, make([]byte, kept)...)
		}
		n, err = io.ReadFull(r, s.block[kept:])
		n += kept
	}
}

// scanLines reports up to limit matches in text, which begins the given line.
func (s *scanner) scanLines(text []byte, line, limit int, found func(int, string)) (count int) {
	haystack, useClues := text, len(s.clues) > 0
	if s.folded {
		s.lowers = lowerASCII(s.lowers, text)
		// These two fold to k and s, which lowering ASCII would miss.
		haystack, useClues = s.lowers, !bytes.Contains(text, []byte("\u212A")) && !bytes.Contains(text, []byte("\u017F"))
	}
	for i := range s.next {
		s.next[i] = -1
	}
	for at, counted := 0, 0; at < len(text) && count < limit; {
		var candidate int
		if useClues {
			candidate = s.nextClue(haystack, at)
		} else {
			candidate = s.span.next(text, at)
		}
		if candidate == len(text) {
			break
		}
		at += bytes.LastIndexByte(text[at:candidate], '\n') + 1
		whole, _, _ := bytes.Cut(text[at:], []byte{'\n'})
		if content := bytes.TrimSuffix(whole, []byte{'\r'}); s.span.next(content, 0)+s.span.length <= len(content) && s.Match(content) {
			line, counted = line+bytes.Count(text[counted:at], []byte{'\n'}), at
			found(line, s.excerpt(content))
			count++
		}
		at += len(whole) + 1
	}
	return count
}

// nextClue returns the place of the first clue from at on, or the end.
func (s *scanner) nextClue(text []byte, at int) int {
	for i, clue := range s.clues {
		if s.next[i] >= at {
			continue
		}
		s.next[i] = len(text)
		if found := bytes.Index(text[at:], clue); found >= 0 {
			s.next[i] = at + found
		}
	}
	return slices.Min(s.next)
}

// excerpt returns a matching line or, of a long one, the part around the match.
func (s *scanner) excerpt(line []byte) string {
	text := string(line)
	if start := s.FindIndex(line)[0]; len(text) > shownLine && start > shownLine/3 {
		text = "…" + preview.Tail(text[:start], shownLine/3) + text[start:]
	}
	return preview.Clip(text, shownLine)
}

// lowerASCII copies text into buffer with A to Z lowered, eight bytes at a time.
func lowerASCII(buffer, text []byte) []byte {
	const ones = 0x0101010101010101
	buffer = append(append(buffer[:0], text...), make([]byte, 7)...)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * ones)
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return buffer[:len(text)]
}
