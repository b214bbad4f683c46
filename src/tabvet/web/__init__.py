"""The local web app, `tabvet ui`: a front end on `cleaning.Session`."""
