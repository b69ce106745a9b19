package provider

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/toolpost/toolpost"
)

var (
	catalogue = sync.OnceValue(embedded.GetAll)
	dated     = regexp.MustCompile(`[-@]20\d\d-?\d\d-?\d\d$`)
)

// Lookup returns a model's list price and context size from the catwalk
// catalogue, as of this build: nil and zero if it is not there.
func Lookup(provider, model string) (price *toolpost.Price, window int) {
	if slices.Contains([]string{"ollama", "llamacpp", "lmstudio", "vllm"}, provider) {
		return nil, 0
	}
	provider = cmp.Or(map[string]string{"openai-chat": "openai", "vertex": "vertexai"}[provider], provider)
	var found *catwalk.Model
	for _, p := range catalogue() {
		for i := 0; i < len(p.Models) && string(p.ID) == provider; i++ {
			// An alias stands for its snapshot, but one snapshot's price is not another's.
			if m := &p.Models[i]; m.ID == model || found == nil && strings.HasPrefix(m.ID, model) && dated.ReplaceAllString(m.ID, "") == model {
				found = m
			}
		}
	}
	if found == nil {
		return nil, 0
	} else if found.CostPer1MIn == 0 || found.CostPer1MOut == 0 { // Unknown is not free.
		return nil, int(found.ContextWindow)
	}
	// The catalogue's two cache prices mean different things for different models.
	// Reading is what costs less than fresh input, and writing what costs more.
	price = &toolpost.Price{Input: found.CostPer1MIn, Output: found.CostPer1MOut, CacheRead: found.CostPer1MIn, CacheWrite: max(found.CostPer1MIn, found.CostPer1MInCached)}
	for _, cost := range []float64{found.CostPer1MInCached, found.CostPer1MOutCached} {
		if cost > 0 {
			price.CacheRead = min(price.CacheRead, cost)
		}
	}
	return price, int(found.ContextWindow)
}
