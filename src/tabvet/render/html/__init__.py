"""Results as HTML: `pages` has whole reports and their bodies, `shell` the page, `charts` charts.

No fragment has an inline script or a style attribute, so all work under a strict content security
policy. A server that embeds them serves `shell.stylesheet()` and `shell.script()` as files.
"""
