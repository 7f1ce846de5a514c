package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"understudy/internal/sys/bounded"

	"github.com/docker/go-units"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// aliases gives the variables of the systems that understudy replaces, by the key that they set.
var aliases = map[string][]string{
	"run_command":    {"LOCAL_LLM_RUN_COMMAND"},
	"dynamic_tools":  {"LOCAL_LLM_DYNAMIC_TOOLS"},
	"worker.cli":     {"WORKER_CLI_BIN"},
	"worker.model":   {"MODEL_NAME"},
	"default_model":  {"LOCAL_WORKER_MODEL"},
	"limits.num_ctx": {"LOCAL_WORKER_MAX_CTX"},
	"pdf.browser":    {"LOCAL_WORKER_BROWSER"},

	"mode":                    {"DEVPILOT_MODE"},
	"tests.command":           {"TEST_COMMAND"},
	"tests.timeout_ms":        {"TEST_TIMEOUT_MS"},
	"limits.max_result_chars": {"MAX_OUTPUT_CHARS"},
}

// OlderVariables returns the variables that set a key besides UNDERSTUDY_<KEY>, and those that do so only over HTTP.
func OlderVariables(key string) (always, overHTTP []string) { return aliases[key], httpAliases[key] }

// layers gives each scalar key its value from the environment, or else from the file.
type layers struct {
	viper    *viper.Viper
	overHTTP bool
}

func newLayers(overHTTP bool) layers { return layers{viper.New(), overHTTP} }

// set leaves the field at its default if neither has a value. inFile may be the zero node.
func (l layers) set(key string, field reflect.Value, inFile yaml.Node) error {
	variables := append([]string{variableFor(key)}, aliases[key]...)
	if l.overHTTP {
		variables = append(variables, httpAliases[key]...)
	}
	if err := l.viper.BindEnv(append([]string{key}, variables...)...); err != nil {
		return err
	}
	if !inFile.IsZero() {
		l.viper.SetDefault(key, inFile.Value)
	}
	if !l.viper.IsSet(key) {
		return nil
	}
	value := strings.TrimSpace(l.viper.GetString(key))
	err := parse(value, field)
	if err == nil {
		return nil
	}
	from := fmt.Sprintf("line %d", inFile.Line)
	for _, name := range variables {
		if os.Getenv(name) != "" {
			from = name
			break
		}
	}
	return fmt.Errorf("%s: %s is %q, but must be %w", from, key, value, err)
}

// parse returns an error that completes "must be".
func parse(value string, field reflect.Value) error {
	switch target := field.Addr().Interface().(type) {
	case *bool:
		if yaml.Unmarshal([]byte(value), target) == nil && value != "" { // also yes, no, on and off
			return nil
		}
		parsed, err := strconv.ParseBool(value)
		if *target = parsed; err != nil {
			return errors.New("true or false")
		}
	case *Names:
		if !strings.HasPrefix(value, "[") || !strings.HasSuffix(value, "]") || bounded.NewYAMLDecoder([]byte(value)).Decode((*[]string)(target)) != nil {
			*target = splitNames(value)
		}
	case *Hops:
		var on bool
		if parse(value, reflect.ValueOf((*int)(target)).Elem()) == nil {
			return nil
		} else if parse(value, reflect.ValueOf(&on).Elem()) != nil {
			return errors.New("true, false or a number of proxies")
		} else if on {
			*target = 1
		}
	case *Size:
		parsed, err := units.RAMInBytes(value)
		if *target = Size(parsed); err != nil {
			return errors.New("a size, such as 512MiB or 4g")
		}
	case *int:
		parsed, err := strconv.Atoi(strings.TrimSuffix(value, ".0"))
		if *target = parsed; err != nil || parsed < 0 {
			return errors.New("a whole number with no unit or separator")
		}
	case *Seconds, *float64:
		parsed, err := strconv.ParseFloat(value, 64)
		if field.SetFloat(parsed); err != nil || parsed < 0 || math.IsNaN(parsed) || math.IsInf(parsed, 0) {
			return errors.New("a number with no unit or separator")
		}
	default:
		field.SetString(value)
	}
	return nil
}

// Names is a list that may also be written as one value, with commas, and so be set by a variable.
type Names []string

func splitNames(s string) Names {
	return strings.FieldsFunc(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = splitNames(node.Value)
		return nil
	}
	return node.Decode((*[]string)(n))
}
