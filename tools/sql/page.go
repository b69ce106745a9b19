package sql

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/jsontree"
	"github.com/toolpost/toolpost/internal/preview"
)

const (
	// defaultPage fits in one result under the default policy.
	defaultPage = 20_000
	// largestRow is the most that is loaded of one row.
	largestRow = 32 << 20
)

// page gathers rows as JSON arrays, since columns may share a name.
type page struct {
	offset, limit int
	room          int // in bytes

	columns []string
	rows    []byte
	count   int
	more    bool
}

// add takes the next row, and reports whether the page wants another.
func (p *page) add(values []any) bool {
	if p.more = p.count == p.limit; p.more {
		return false
	}
	row := appendRow(nil, values, p.room)
	if len(p.rows)+len(row) > p.room {
		if p.more = p.count > 0; p.more {
			return false
		}
		row = appendRow(nil, values, p.room/len(values)) // A page has at least one row.
	}
	if p.count++; p.count > 1 {
		p.rows = append(p.rows, ',')
	}
	p.rows = append(p.rows, row...)
	return true
}

func (p *page) String() string {
	names := make([]any, len(p.columns))
	for i, name := range p.columns {
		names[i] = name
	}
	note := ""
	if p.more {
		note = fmt.Sprintf(`,"truncated":true,"next":"There are more rows. Narrow or total the query, or call again with offset %d."`, p.offset+p.count)
	} else if p.count == 0 {
		note = `,"note":"No rows matched."`
	}
	return fmt.Sprintf(`{"columns":%s,"rows":[%s]%s}`, appendRow(nil, names, defaultPage), p.rows, note)
}

// appendRow cuts each value that is longer than width, and marks the cut.
func appendRow(out []byte, values []any, width int) []byte {
	text := func(s string, size int) {
		if len(s) > width {
			s = fmt.Sprintf("%s… [truncated: %d bytes in all]", preview.Head(s, width), size)
		}
		out = jsontree.AppendString(out, strings.ToValidUTF8(s, "\uFFFD"))
	}
	out = append(out, '[')
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		switch v := value.(type) {
		case nil:
			out = append(out, "null"...)
		case bool, int64:
			out = fmt.Append(out, v)
		case float64:
			if math.IsInf(v, 0) || math.IsNaN(v) {
				text(strconv.FormatFloat(v, 'g', -1, 64), 0)
			} else {
				out = jsontext.AppendFloat(out, v, 64)
			}
		case jsontext.Value:
			if len(v) <= width && v.IsValid() {
				out = append(out, v...)
			} else {
				text(string(v), len(v))
			}
		case []byte:
			text(`\x`+hex.EncodeToString(v[:min(len(v), width)]), len(v))
		default:
			s := fmt.Sprint(v)
			text(s, len(s))
		}
	}
	return append(out, ']')
}

// fill reads rows from package sql, after skipping some. The caller closes them.
func (p *page) fill(rows *sql.Rows, skip int) error {
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(types)), make([]any, len(types))
	for i, column := range types {
		p.columns, targets[i] = append(p.columns, column.Name()), &values[i]
	}
	for ; rows.Next(); skip-- {
		if skip > 0 {
			continue
		} else if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, column := range types {
			values[i] = asDeclared(values[i], column.DatabaseTypeName())
		}
		if !p.add(values) {
			break
		}
	}
	return rows.Err()
}

// asDeclared undoes what drivers do to values: decimals keep every digit, dates
// gain no time, and only binary columns stay bytes.
func asDeclared(value any, declared string) any {
	if data, ok := value.([]byte); ok && declared != "" && declared != "BYTEA" && !strings.Contains(declared, "BLOB") && !strings.Contains(declared, "BINARY") {
		value = string(data)
	}
	switch v := value.(type) {
	case string:
		if declared == "NUMERIC" || declared == "DECIMAL" || declared == "JSON" || declared == "JSONB" {
			return jsontext.Value(v)
		}
	case float64:
		if declared == "FLOAT4" && !math.IsInf(v, 0) && !math.IsNaN(v) {
			return jsontext.Value(jsontext.AppendFloat(nil, v, 32))
		}
	case time.Time:
		switch declared {
		case "DATE":
			return v.Format(time.DateOnly)
		case "TIMESTAMP", "DATETIME":
			return v.Format(time.DateTime + ".999999999")
		}
		return v.UTC().Format(time.RFC3339Nano)
	}
	return value
}
