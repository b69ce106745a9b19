package rank

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
)

// indexFormat begins a stored index. Its number also changes with [Terms].
const indexFormat = "toolpost index 2\n"

// ErrStale means that a stored index is damaged or of another version. Build it again.
var ErrStale = errors.New("the stored index is damaged or of another version")

// Encode returns the index in the form that [Decode] reads.
func (ix *Index) Encode() []byte {
	out := []byte(indexFormat)
	number := func(n int) { out = binary.AppendUvarint(out, uint64(n)) }
	number(len(ix.weights))
	for _, weight := range ix.weights {
		out = binary.AppendUvarint(out, uint64(math.Float32bits(weight)))
	}
	number(ix.headlines)
	number(len(ix.lengths))
	for _, length := range ix.lengths {
		number(int(length))
	}
	number(len(ix.terms))
	for i, term := range ix.terms {
		number(len(term))
		out = append(out, term...)
		number(len(ix.postings[i]))
		out = append(out, ix.postings[i]...)
	}
	return seal(out)
}

// Decode reads an index, or returns [ErrStale]. The index goes on using data.
func Decode(data []byte) (*Index, error) {
	data, whole := unseal(data)
	data, current := bytes.CutPrefix(data, []byte(indexFormat))
	if !whole || !current {
		return nil, ErrStale
	}
	number := func() uint64 {
		n, size := binary.Uvarint(data)
		data = data[size:]
		return n
	}
	chunk := func() (b []byte) {
		n := number()
		b, data = data[:n], data[n:]
		return b
	}
	ix := &Index{weights: make([]float32, number())}
	for i := range ix.weights {
		ix.weights[i] = math.Float32frombits(uint32(number()))
	}
	ix.headlines = int(number())
	ix.lengths = make([]uint32, number())
	for i := range ix.lengths {
		ix.lengths[i] = uint32(number())
	}
	ix.terms = make([]string, number())
	ix.postings = make([][]byte, len(ix.terms))
	for i := range ix.terms {
		ix.terms[i] = string(chunk())
		ix.postings[i] = chunk()
	}
	ix.normalize()
	return ix, nil
}

// seal appends a checksum, which unseal checks and takes off.
func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func unseal(sealed []byte) (data []byte, whole bool) {
	end := len(sealed) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return sealed[:end], crc32.ChecksumIEEE(sealed[:end]) == binary.LittleEndian.Uint32(sealed[end:])
}
