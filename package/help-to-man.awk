# Turns what --help or --usage prints into a man page. The file that `prose` names is copied in:
# its first section before the options, the rest after them.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return (text ~ /^[.']/ ? "\\&" : "") text
}

function copy_prose(until_next_section,    line) {
	while ((getline line <prose) > 0) {
		if (until_next_section && line ~ /^\.SH/ && sections_seen++) {
			held_heading = line
			return
		}
		print line
	}
}

NR == 1 {
	sub(/^usage: /, "")
	synopsis = $0
	next
}

NR == 3 {
	sub(/^[a-z]+: /, "")
	sub(/\.$/, "")
	printf ".TH %s 1 %s \"%s\"\n", toupper(name), date, version
	printf ".SH NAME\n%s \\- %s\n", roff(name), roff(tolower(substr($0, 1, 1)) substr($0, 2))
	printf ".SH SYNOPSIS\n.nf\n%s\n.fi\n.ad l\n.nh\n", roff(synopsis)
	copy_prose(1)
	next
}

/^[A-Z].*:$/ {
	heading = substr($0, 1, length($0) - 1)
	if (!headings++)
		print ".SH " (heading == "Commands" ? "COMMANDS" : "OPTIONS")
	if (heading != "Commands" && heading != "Options")
		print ".SS " heading
	next
}

heading == "Commands" && /^  [a-z]/ {
	print ".TP\n.BR calltrail\\-" $1 " (1)"
	sub(/^ *[^ ]+ +/, "")
	print roff($0)
	next
}

match($0, /^  (-., |    )--[^ ]+/) {
	option = substr($0, 1, RLENGTH)
	$0 = substr($0, RLENGTH + 1)
	sub(/^ +/, "", option)
	option = roff(option)
	sub(/=/, "\\fR=\\fI", option)
	print ".TP\n\\fB" option "\\fR"
}

sub(/^ +/, "") {
	print roff($0)
}

END {
	if (held_heading)
		print held_heading
	copy_prose(0)
	if (name != "calltrail")
		print ".SH SEE ALSO\n.BR calltrail (1)"
}
