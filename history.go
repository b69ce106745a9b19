package toolpost

import (
	"cmp"
	"fmt"
	"slices"
)

// RepairHistory returns messages in a form that every provider accepts: each call
// has a unique id and exactly one result, directly after it and in call order.
// A missing result becomes an error result, and a stray one is dropped. It does
// not change its argument, and repairing twice changes nothing more.
func RepairHistory(messages []*Message) []*Message {
	var repaired []*Message
	taken := map[string]bool{}
	for i, m := range messages {
		if m == nil || m.Role == RoleTool {
			continue
		}
		if len(m.Calls) == 0 {
			repaired = append(repaired, m)
			continue
		}
		var given []ToolResult
		for _, later := range messages[i+1:] {
			if later != nil && later.Role == RoleAssistant {
				break
			} else if later != nil {
				given = append(given, later.Results...)
			}
		}
		reply, answers := new(*m), &Message{Role: RoleTool}
		reply.Calls = nil
		for _, call := range m.Calls {
			result := failure(call, "No result was recorded for this call. It may or may not have run.")
			if j := slices.IndexFunc(given, func(r ToolResult) bool { return r.CallID == call.ID }); j >= 0 {
				result = given[j]
				given = slices.Delete(given, j, j+1)
			}
			for n, id := len(taken)+1, call.ID; call.ID == "" || taken[call.ID]; n++ {
				call.ID, call.ProviderID = fmt.Sprintf("%s_%d", cmp.Or(id, "call"), n), cmp.Or(call.ProviderID, id)
			}
			taken[call.ID] = true
			result.CallID, result.Name = call.ID, call.Name
			reply.Calls, answers.Results = append(reply.Calls, call.normalized()), append(answers.Results, result)
		}
		repaired = append(repaired, reply, answers)
	}
	return repaired
}
