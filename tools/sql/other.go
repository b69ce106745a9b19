package sql

import (
	"context"
	"database/sql"
	"strings"
)

// other is a database whose login cannot write.
type other struct{ db *sql.DB }

func (o other) query(ctx context.Context, statement string, p *page) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := o.db.QueryContext(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	defer cancel() // First, or some drivers would read every row that is left.
	return p.fill(rows, p.offset)
}

// tables tries the standard's catalogue, and then SQLite's.
func (o other) tables(ctx context.Context) (tables []table, err error) {
	columns, err := scanTables(o.db.QueryContext(ctx, `SELECT concat(table_schema, '.', table_name), concat(column_name, ' ', data_type)
		FROM information_schema.columns WHERE lower(table_schema) NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys', 'pg_catalog')
		ORDER BY table_schema, table_name, ordinal_position`))
	if err != nil {
		tables, _ = scanTables(o.db.QueryContext(ctx, `SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name`))
		return tables, ctx.Err() // With neither, queries still work.
	}
	for _, column := range columns {
		if last := len(tables) - 1; last >= 0 && tables[last].name == column.name {
			tables[last].definition = strings.TrimSuffix(tables[last].definition, ")") + ", " + column.definition + ")"
		} else {
			tables = append(tables, table{column.name, column.name + " (" + column.definition + ")"})
		}
	}
	return tables, nil
}

// scanTables reads rows of a name and a definition.
func scanTables(rows *sql.Rows, err error) (tables []table, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var t table
		if err := rows.Scan(&t.name, &t.definition); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, rows.Err()
}
