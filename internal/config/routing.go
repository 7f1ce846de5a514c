package config

// Routing is what auto_route may spend on providers that have a tier.
type Routing struct {
	CallTokens int     `yaml:"call_tokens"`
	DayTokens  int     `yaml:"day_tokens"`
	MonthUSD   float64 `yaml:"month_usd"`
}
