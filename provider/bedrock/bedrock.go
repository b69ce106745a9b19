// Package bedrock reaches Claude through Amazon Bedrock's Messages endpoint.
package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/toolpost/toolpost"
	"github.com/toolpost/toolpost/provider/anthropic"
	"github.com/toolpost/toolpost/provider/endpoint"
)

// Default is [Claude] with the region and credentials that the AWS SDK finds.
func Default(ctx context.Context, name string) (*anthropic.Model, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: bedrock: %w", toolpost.ErrConfig, err)
	} else if settings.Region == "" {
		return nil, fmt.Errorf("%w: bedrock needs AWS_REGION", toolpost.ErrConfig)
	}
	return Claude(settings, name), nil
}

// Claude returns a model by its Bedrock id. Requests are signed with the
// credentials, unless AWS_BEARER_TOKEN_BEDROCK holds a Bedrock API key.
func Claude(settings aws.Config, name string) *anthropic.Model {
	m := &anthropic.Model{AuthToken: os.Getenv("AWS_BEARER_TOKEN_BEDROCK"), Cloud: &anthropic.Cloud{Name: "bedrock"}, Config: endpoint.Config{
		Name: name, BaseURL: cmp.Or(os.Getenv("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), "https://bedrock-mantle."+settings.Region+".api.aws/anthropic")}}
	if m.AuthToken != "" {
		return m
	}
	signer := v4.NewSigner()
	m.Authorize = func(req *http.Request) error {
		credentials, err := settings.Credentials.Retrieve(req.Context())
		if err != nil {
			return err
		}
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		hash := sha256.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		return signer.SignHTTP(req.Context(), credentials, req, hex.EncodeToString(hash.Sum(nil)), "bedrock-mantle", settings.Region, time.Now())
	}
	return m
}
