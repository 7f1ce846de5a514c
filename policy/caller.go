package policy

// Caller is who asks for some work, and so what they may do. The zero value is a Client, who may do least.
type Caller struct {
	role  role
	roots []string
}

type role int

const (
	client role = iota
	operator
	person
)

// Client is an MCP client with these folders open, or a model that works for anyone.
func Client(roots ...string) Caller { return Caller{role: client, roots: roots} }

// Operator stands for the config, an admin tool or understudy itself, where one of them chose a program.
func Operator() Caller { return Caller{role: operator} }

// Person is the user, at the command line.
func Person() Caller { return Caller{role: person} }

// Roots returns the folders that the caller brings, besides those of the config.
func (c Caller) Roots() []string { return c.roots }

// MayRunAnything reports whether the caller's commands need no whitelist entry.
func (c Caller) MayRunAnything() bool { return c.role != client }

// MayAlwaysCommit reports whether the caller's commits work in either write mode.
func (c Caller) MayAlwaysCommit() bool { return c.role == person }

// IsPerson reports whether the caller is the user, who alone may widen what one call can reach.
func (c Caller) IsPerson() bool { return c.role == person }

// Watches reports whether the caller sees a command run and can stop it, so that it needs no default timeout.
func (c Caller) Watches() bool { return c.role == person }

// Vouched returns the caller with the right to run a command that was allowed once before.
func (c Caller) Vouched() Caller {
	c.role = max(c.role, operator)
	return c
}
