package config

// Routing is what may be spent on paid providers.
type Routing struct {
	// Tokens in one call.
	CallTokens int `yaml:"call_tokens"`
	// Tokens in a day.
	DayTokens int `yaml:"day_tokens"`
	// Dollars in a month.
	MonthUSD float64 `yaml:"month_usd"`
}
