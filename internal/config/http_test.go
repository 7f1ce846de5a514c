package config

import (
	"slices"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

func TestDevPilotsVariablesCountOnlyOverHTTP(t *testing.T) {
	dir := Dir(t)
	Tree{"config.yaml": "http: {allowed_hosts: [file.test]}\nsandbox: {env: [DEVPILOT_API_KEY]}"}.Write(t, dir)
	for item := range strings.FieldsSeq(`HOST=0.0.0.0 PORT=8080 DEVPILOT_API_KEY=key ALLOWED_HOSTS=a.test,B.test RENDER_EXTERNAL_HOSTNAME=c.test
		RATE_LIMIT_PER_MIN=5 CORS_ORIGIN=* TRUST_PROXY=true`) {
		name, value, _ := strings.Cut(item, "=")
		t.Setenv(name, value)
	}
	c, err := LoadForHTTP(dir + "/config.yaml")
	Check(t, err)
	Equal(t, c.HTTP, HTTP{
		Host: "0.0.0.0", Port: 8080, Token: "key", AllowedHosts: Names{"a.test", "b.test", "c.test"}, RatePerMin: 5, CORSOrigins: Names{"*"}, TrustProxy: 1,
		MaxBodyBytes: 4 << 20, ShutdownGrace: 5, MaxCalls: 8, MaxQueue: 64,
	})
	Equal(t, c.Locked, true)
	Equal(t, slices.Contains(c.ChildEnv(), "DEVPILOT_API_KEY=key"), false)

	t.Setenv("PORT", "tcp://elsewhere")
	_, err = LoadForHTTP(dir + "/config.yaml")
	WantError(t, err, `PORT: http.port is "tcp://elsewhere"`)
	c, err = Load(dir + "/config.yaml")
	Check(t, err)
	Equal(t, c.Locked, false)
}

func TestAddresses(t *testing.T) {
	for given, want := range map[string]string{
		"": "127.0.0.1:3000", "80": "127.0.0.1:80", ":80": "0.0.0.0:80", "box": "box:3000", "[::1]:80": "[::1]:80", "::1": "[::1]:3000",
		"http://box:80": "", "box:http": "", "70000": "",
	} {
		got, err := Defaults().HTTP.Address(given)
		Equal(t, got, want)
		Equal(t, err != nil, want == "")
	}
}
