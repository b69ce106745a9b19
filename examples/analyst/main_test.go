package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/toolposttest"
)

func TestRowsStayOutOfTheContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	db, err := sqlite3.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.Exec(`CREATE TABLE orders AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20002)
		SELECT iif(i % 2, 'Lisbon', 'Porto') AS city, i AS total FROM n`), db.Close()); err != nil {
		t.Fatal(err)
	}
	const script = `const {rows} = await tools.run_sql({query: "SELECT city, total FROM orders ORDER BY total", limit: 100000});
		const cities = Object.groupBy(rows, ([city]) => city);
		return Object.entries(cities).map(([city, orders]) => city + " " + orders[orders.length >> 1][1]).join(", ");`
	model := toolposttest.Script(toolposttest.Call("run_code", fmt.Sprintf(`{"code":%q}`, script)), func(req *toolpost.Request) (*toolpost.Reply, error) {
		return toolposttest.Say(toolposttest.LastResults(req)[0].Text)(req)
	})
	if answer, err := analyse(t.Context(), model, path, "What is the median order in each city?"); answer != "Lisbon 10001, Porto 10002" || err != nil {
		t.Errorf("%.500q, %v", answer, err)
	}
}
