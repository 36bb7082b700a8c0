package policy

import (
	"net/url"
	"path"
	"strings"
	"unicode"

	"agentutils/lib/config"
)

// hostOf returns a URL's host with its port, in lower case.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Host)
}

func (r *review) examineURL() {
	tool := r.action.Call.Name
	u, err := url.Parse(r.action.URL)
	if err != nil || u.Host == "" {
		r.note(forbidden, "%q is not a URL with a host", r.action.URL)
		return
	}
	for _, entry := range r.rule.Denylist {
		if site := parseSite(entry); site.covers(u) || site.subdomains().covers(u) {
			r.note(forbidden, "tools.%s.denylist has %q", tool, entry)
		}
	}
	// The client maps such a name to ASCII, possibly onto a denied one.
	if len(r.rule.Denylist) > 0 && strings.ContainsFunc(u.Host, func(c rune) bool { return c > unicode.MaxASCII }) {
		r.note(evades, "the host %s is not ASCII, so it cannot be checked against the denylist", u.Host)
	}
	for _, entry := range r.rule.Allowlist {
		if site := parseSite(entry); site.covers(u) && (site.scheme == "" || site.scheme == u.Scheme) {
			r.note(harmless, "tools.%s.allowlist has %q", tool, entry)
			return
		}
	}
	r.note(consults, "no rule allows the host %s", u.Host)
}

// site is an entry of a list of hosts: [scheme://]host[:port][/path]. The host may have wildcards.
type site struct{ scheme, host, port, path string }

func parseSite(entry string) site {
	scheme, rest, found := strings.Cut(strings.TrimSpace(entry), "://")
	if !found {
		scheme, rest = "", scheme
	}
	authority, folder, _ := strings.Cut(rest, "/")
	u := &url.URL{Host: authority}
	return site{strings.ToLower(scheme), hostName(u), u.Port(), path.Clean("/" + strings.TrimSuffix(folder, "*"))}
}

func hostName(u *url.URL) string { return strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")) }

func (s site) subdomains() site {
	s.host = "*." + s.host
	return s
}

func (s site) covers(u *url.URL) bool {
	port := strings.TrimLeft(u.Port(), "0")
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return wildcardMatch(s.host, hostName(u)) && (s.port == "" || s.port == port) && config.Within(s.path, path.Clean("/"+u.Path))
}

// wildcardMatch matches text against a pattern in which only * is special.
func wildcardMatch(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		if head, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, head)
		}
		if _, text, ok = strings.Cut(text, head); !ok {
			return false
		}
	}
}
