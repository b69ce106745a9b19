// Package demo is what `toolpost demo` runs: two tools over sample data, and a
// recording of a real model using them.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"math"

	"github.com/toolpost/toolpost"
)

// Prompt is the demo's question.
const Prompt = "Where is my order A-1042, and what is 50 EUR in USD?"

// Recording holds the model's side of the demo.
//
//go:embed recording.json
var Recording []byte

type order struct {
	ID string `json:"order_id" desc:"The order number, such as A-1000" pattern:"^A-[0-9]{4}$"`
}

type shipment struct {
	Order    string `json:"order_id"`
	Status   string `json:"status"`
	Location string `json:"location"`
}

var shipments = map[string]shipment{
	"A-1041": {"A-1041", "delivered", "Porto"},
	"A-1042": {"A-1042", "in transit", "Rotterdam"},
	"A-1043": {"A-1043", "being packed", "Leipzig"},
}

func findOrder(_ context.Context, o order) (shipment, error) {
	s, ok := shipments[o.ID]
	if !ok {
		return s, toolpost.Hint(fmt.Errorf("there is no order %s", o.ID), "ask the customer to check the number")
	}
	return s, nil
}

type conversion struct {
	Amount float64 `json:"amount" min:"0" desc:"The amount of money, in the first currency"`
	From   string  `json:"from" enum:"EUR,USD,GBP" desc:"The currency that the amount is in"`
	To     string  `json:"to" enum:"EUR,USD,GBP" desc:"The currency to convert to"`
}

var dollars = map[string]float64{"EUR": 1.08, "USD": 1, "GBP": 1.27}

func convert(_ context.Context, c conversion) (string, error) {
	return fmt.Sprintf("%g %s is %.2f %s", c.Amount, c.From, math.Round(100*c.Amount*dollars[c.From]/dollars[c.To])/100, c.To), nil
}

// Tools returns the demo's tools.
func Tools() toolpost.Tools {
	return toolpost.Tools{
		toolpost.Func("get_order_status", "Looks up where an order is. Use it when a customer asks about an order, and not for prices. Returns its status and location.",
			findOrder, toolpost.ReadOnly),
		toolpost.Func("convert_currency", "Converts money at sample rates. Use it when asked for an amount in another currency, and not for past dates. Returns the converted amount.",
			convert, toolpost.ReadOnly),
	}
}
