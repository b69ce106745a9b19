package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/toolpost/toolpost"
)

type order struct {
	customer string
	Total    int `json:"total"`
	Refunded int `json:"refunded"`
}

type shop struct {
	mu     sync.Mutex
	orders map[string]*order
}

func sampleShop() *shop {
	return &shop{orders: map[string]*order{"A-1001": {customer: "customer-1", Total: 250}, "A-1002": {customer: "customer-2", Total: 80}}}
}

type lookup struct {
	Order string `json:"order_id" pattern:"^A-[0-9]{4}$" desc:"Order number, such as A-1000"`
}

type refund struct {
	lookup
	Amount int `json:"amount" min:"1" desc:"In whole euros"`
}

// find returns an order only to its own customer. Who that is comes from the run,
// so no prompt can change it.
func (s *shop) find(ctx context.Context, in lookup) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.orders[in.Order]
	if o == nil || o.customer != toolpost.ScopeOf(ctx).Principal() {
		return order{}, toolpost.Hint(fmt.Errorf("this customer has no order %s", in.Order), "ask them to check the number")
	}
	return *o, nil
}

func (s *shop) refundedSoFar(id string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.orders[id]; o != nil {
		return o.Refunded
	}
	return 0
}

func (s *shop) refund(_ context.Context, in refund) (order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.orders[in.Order]
	if left := o.Total - o.Refunded; in.Amount > left {
		return order{}, fmt.Errorf("only %d can still be refunded", left)
	}
	o.Refunded += in.Amount
	return *o, nil
}

func (s *shop) tools() toolpost.Tools {
	pay := toolpost.Func("refund_order", "Pays back part or all of an order. Use it only when the customer asks. Returns the order.", s.refund, toolpost.Mutating)
	// The check comes before any approval, so staff are never asked about someone else's order.
	pay.Check = func(ctx context.Context, call toolpost.Call) error {
		in, err := toolpost.Arguments[refund](call)
		if err == nil {
			_, err = s.find(ctx, in.lookup)
		}
		return err
	}
	return toolpost.Tools{toolpost.Func("get_order", "Returns an order's total and what has been refunded, in euros.", s.find, toolpost.ReadOnly), pay}
}
