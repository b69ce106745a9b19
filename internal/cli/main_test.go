package cli_test

import (
	"testing"

	"github.com/toolpost/toolpost/internal/cli/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }
