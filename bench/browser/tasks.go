package main

// A step is what a person would do next. It names a control by its role and name.
type step struct {
	action     string // navigate, back, click, type, select, accept, or learn: get text in front of the model
	role, name string
	text       string
	submit     bool
	// stays is set if the step leaves the page where it is, so that its refs still hold.
	stays bool
}

type task struct {
	name   string
	folder string // of the pages; the shop has none
	steps  []step
	log    string // what the shop must have noted at the end
}

func link(name string) step  { return step{action: "click", role: "link", name: name} }
func learn(text string) step { return step{action: "learn", text: text, stays: true} }

func tasks() []task {
	return []task{{
		name: "shop",
		log:  "login ada\norder Red kettle size=l gift=\nrating Quick!",
		steps: []step{
			{action: "navigate", text: "/"},
			{action: "type", role: "textbox", name: "User", text: "ada", stays: true},
			{action: "type", role: "textbox", name: "Password", text: "open sesame", submit: true},
			{action: "type", role: "searchbox", name: "Search", text: "kettle", submit: true},
			link("Red kettle"),
			{action: "select", role: "combobox", name: "Size", text: "Large", stays: true},
			{action: "click", role: "button", name: "Order"},
			{action: "accept"},
			{action: "type", role: "textbox", name: "Comment", text: "Quick!", stays: true},
			{action: "click", role: "button", name: "Send"},
		},
	}, {
		name: "Python manual", folder: "/usr/share/doc/python3/html",
		steps: []step{
			{action: "navigate", text: "/index.html"},
			link("Library Reference"),
			link("Built-in Types"),
			learn("Return a casefolded copy of the string"),
			{action: "back"},
			link("Built-in Functions"),
			learn("Return a new sorted list from the items in"),
			{action: "navigate", text: "/genindex-Z.html"},
			link("ZipFile (class in zipfile)"),
			learn("Open a ZIP file"),
		},
	}, {
		name: "PostgreSQL manual", folder: "/usr/share/doc/postgresql-doc-*/html",
		steps: []step{
			{action: "navigate", text: "/index.html"},
			link("I. SQL Commands"),
			link("CREATE INDEX"),
			learn("Creating an index can interfere with regular operation of a database"),
			{action: "back"},
			link("VACUUM"),
			learn("reclaims storage occupied by dead tuples"),
			{action: "navigate", text: "/functions.html"},
			link("9.4. String Functions and Operators"),
			learn("Converts the first letter of each word to upper case"),
		},
	}}
}
