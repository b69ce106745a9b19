// Floor is no tool loop. It moves about as many bytes through net/http as a
// workload does, and parses none, to show what no library on net/http can avoid.
package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/toolpost/toolpost/bench/peers/workload"
)

func main() {
	workload.Main(func(w *workload.Work) func(context.Context) error {
		client, tools := workload.Client(), w.Tools*500
		step := `"role":"assistant"` + workload.Filler(150+w.Calls*(200+w.ArgumentBytes+w.ResultBytes))
		history := append(make([]byte, tools), bytes.Repeat([]byte(step), w.Steps-1)...)
		return func(ctx context.Context) error {
			for i := range w.Steps {
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.URL+"/v1/messages", bytes.NewReader(history[:tools+i*len(step)]))
				resp, err := client.Do(req)
				if err != nil {
					return err
				}
				_, err = io.Copy(io.Discard, resp.Body)
				if resp.Body.Close(); err != nil || resp.StatusCode != http.StatusOK {
					return errors.Join(err, errors.New(resp.Status))
				}
			}
			return nil
		}
	})
}
