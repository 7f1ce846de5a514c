package app

import (
	"understudy/internal/config"
	"understudy/policy"
)

// Info returns the settings in force, with no secret.
func (c *Call) Info() config.Info { return c.Config.Info(c.Scope, Version()) }

// SetWriteMode changes the mode for this process and, with persist, in the config file.
func (c *Call) SetWriteMode(mode config.WriteMode, persist bool) error {
	return c.settings.SetWriteMode(mode, persist)
}

// UpdateWhitelist removes and adds commands, and saves the list. It returns those that were there to remove, and the list now.
func (c *Call) UpdateWhitelist(add policy.Whitelist, remove []string) (removed []string, now policy.Whitelist, err error) {
	removed, err = c.settings.UpdateWhitelist(add, remove)
	return listOf(removed), c.settings.Now().CommandWhitelist.Commands, err
}
