package openapi

import (
	"cmp"
	"encoding/base64"
	"os"
	"strings"

	"github.com/toolpost/toolpost/internal/expand"
	"github.com/toolpost/toolpost/internal/httpcall"
)

// credential is what one security scheme adds to a request.
type credential struct{ in, name, value string }

func (c credential) addTo(r *httpcall.Request) {
	switch c.in {
	case "query":
		r.AddQuery(c.name, c.value)
	case "cookie":
		addCookie(r, c.name+"="+c.value)
	default:
		r.Header.Set(c.name, c.value)
	}
}

// authorize takes the first of the operation's ways to sign in for which we have
// every credential. With none, requests go without, and a 401 says what to set.
func (op *operation) authorize(e *httpcall.Endpoint) {
	d := op.doc
	e.Secrets = expand.Credentials(d.opts.Headers)
	ways := d.root.List("security")
	if op.spec.Has("security") {
		ways = op.spec.List("security")
	}
	var unset []string
	for _, value := range ways {
		way, _ := value.(*object)
		var credentials []credential
		var secrets, missing []string
		for _, name := range way.Keys() {
			scheme, _ := d.resolve(d.root.Object("components").Object("securitySchemes").Get(name)) // An unknown one is taken for a token.
			secret := cmp.Or(d.opts.Auth[name], os.Getenv(d.variable(name)))
			c := credential{"header", "Authorization", "Bearer " + secret}
			switch {
			case secret == "":
				missing = append(missing, d.variable(name))
			case scheme.Text("type") == "apiKey":
				c = credential{scheme.Text("in"), scheme.Text("name"), secret}
			case strings.EqualFold(scheme.Text("scheme"), "basic"):
				encoded := base64.StdEncoding.EncodeToString([]byte(secret))
				_, password, _ := strings.Cut(secret, ":")
				c.value, secrets = "Basic "+encoded, append(secrets, encoded)
				secrets = append(secrets, expand.Credentials(map[string]string{"password": password})...)
			}
			credentials, secrets = append(credentials, c), append(secrets, secret)
		}
		if len(missing) > 0 {
			unset = append(unset, strings.Join(missing, " and "))
		} else if len(credentials) > 0 {
			op.credentials, e.Secrets = credentials, append(e.Secrets, secrets...)
			return
		}
	}
	if len(unset) > 0 {
		e.Unauthorized = "tell the user to set " + strings.Join(unset, ", or ") + " in the environment"
	}
}
