package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/change"
	"understudy/internal/state"
	"understudy/internal/state/drafts"
	"understudy/policy"
)

// pageNotice tells other processes that a page is up. It has no token.
type pageNotice struct {
	URL   string   `json:"url"`
	Roots []string `json:"roots"`
}

const pagesFolder = "pages"

// ListenForPage listens on a loopback address, and has Link name it until stop is called.
// With port 0 it takes the port that these roots had last if that is free, so that a tab which is still open finds the page again.
func (c *Call) ListenForPage(ctx context.Context, address string) (l net.Listener, stop func(), err error) {
	if _, err := c.Scope.Resolve(""); err != nil {
		return nil, nil, err
	}
	at, err := loopback(address)
	if err != nil {
		return nil, nil, err
	}
	settings, err := c.drafts.Of(ctx, portsOwner)
	if err != nil {
		return nil, nil, err
	}
	key := strings.Join(c.Scope.Tops(), "\n")
	if last, _ := strconv.ParseUint(settings[key], 10, 16); at.Port() == 0 && last > 0 {
		l, _ = c.listenUnpublished(netip.AddrPortFrom(at.Addr(), uint16(last)))
	}
	if l == nil {
		if l, err = c.listenUnpublished(at); err != nil {
			return nil, nil, fmt.Errorf("%w; give another address, or port 0 for any", err)
		}
	}
	if at.Port() == 0 {
		err = c.drafts.Save(ctx, portsOwner, drafts.Draft{key: strconv.Itoa(l.Addr().(*net.TCPAddr).Port)})
	}
	notice, noticeErr := c.db.NewNotice(pagesFolder)
	if err = cmp.Or(err, noticeErr); err == nil {
		err = notice.Write(pageNotice{URL: "http://" + l.Addr().String(), Roots: c.Scope.Tops()})
	}
	if err != nil {
		return nil, nil, errors.Join(err, l.Close())
	}
	return l, notice.Close, nil
}

// listenUnpublished keeps off the ports at which a sandbox's script could read the page's token.
func (c *Call) listenUnpublished(at netip.AddrPort) (net.Listener, error) {
	l, err := net.Listen("tcp", at.String())
	if err != nil || !c.sandboxes.WasPublished(l.Addr().(*net.TCPAddr).Port) {
		return l, err
	}
	defer l.Close() // only then, so that the next port is another
	if at.Port() == 0 {
		return c.listenUnpublished(at)
	}
	return nil, fmt.Errorf("a sandbox has published port %d, and a browser may still run its scripts there", at.Port())
}

// portsOwner has a draft whose entries are the port of each set of roots.
const portsOwner = "/ports"

func loopback(address string) (netip.AddrPort, error) {
	given := address
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "localhost" || host == "") {
		address = "127.0.0.1:" + port
	}
	at, err := netip.ParseAddrPort(address)
	if err != nil || !at.Addr().IsLoopback() {
		return at, fmt.Errorf("the page can commit, so it listens only on this machine: %q is not a loopback address with a port, such as 127.0.0.1:7000", given)
	}
	return at, nil
}

// Link returns the address of a change on a page that is up, or "".
func (c *Call) Link(staged *change.Change) string {
	pages, _ := state.Notices[pageNotice](c.db, pagesFolder) // there is then no link
	var links []string
	for _, page := range pages {
		isOutside := func(op change.Op) bool {
			return !slices.ContainsFunc(page.Roots, func(root string) bool { return policy.Within(root, op.Abs()) })
		}
		if !slices.ContainsFunc(staged.Ops, isOutside) {
			links = append(links, page.URL+"/changes/"+staged.ID)
		}
	}
	if links == nil {
		return ""
	}
	return slices.Min(links)
}

// PageDraft returns what a person has ticked and typed for a change, or with drafts.Settings how they like the page.
// It outlasts the change, so that no comment is lost with it.
func (c *Call) PageDraft(ctx context.Context, owner string) (drafts.Draft, error) {
	return c.drafts.Of(ctx, owner)
}

// SavePageDraft sets some entries of that, and deletes those that are empty.
func (c *Call) SavePageDraft(ctx context.Context, owner string, entries drafts.Draft) error {
	return c.drafts.Save(ctx, owner, entries)
}
