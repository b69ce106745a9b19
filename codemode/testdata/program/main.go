package main

import (
	"context"
	"fmt"
	"log"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/codemode"
	_ "github.com/toolpost/toolpost/codemode/testdata/program/database"
)

func main() {
	fmt.Println("main")
	gate := toolpost.Gate{Tools: []toolpost.Toolset{codemode.New(toolpost.Tools{}, codemode.Config{})}}
	session, err := gate.Open(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		results, err := session.Call(context.Background(), toolpost.Call{Name: "run_code", Arguments: toolpost.JSON(`{"code":"return 6 * 7"}`)})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(results[0].Text)
	}
}
