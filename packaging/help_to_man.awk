# Turns the --help of `command`, or of warpwise itself if that is empty, into sections of a man page.

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/'/, "\\(aq", text)
  gsub(/`/, "\\(ga", text)
  sub(/^ +/, "", text)
  sub(/ +$/, "", text)
  return "\\&" text
}

function entry(term, meaning) {
  printf ".TP\n\\fB%s\\fR\n%s\n", escaped(term), escaped(meaning)
}

command == "" && NR == 1 {
  sub(/^warpwise /, "")
  printf ".SH NAME\nwarpwise \\- %s\n", $0
  next
}

sub(/^Usage: /, "") {
  printf ".SH %s\n\\fB%s\\fR\n", command == "" ? "SYNOPSIS" : "WARPWISE " toupper(command), escaped($0)
  if (command == "") print ".SH COMMANDS"
  next
}

/^$/ { next_paragraph = 1; next }

/^[A-Z][a-z]+:$/ {
  part = substr($0, 1, length($0) - 1)
  print ".SS " part
  next_paragraph = 0
  next
}

# An option with a short form is "-o [ --output ] FILE", and its text may follow after a single space.
part == "Options" && match($0, /^  (-. \[ --[^ ]+ \]|--[^ ]+)( [A-Z][^ ]*)?/) {
  term = substr($0, 1, RLENGTH)
  meaning = substr($0, RLENGTH + 1)
  sub(/ \[ /, ", ", term)
  sub(/ \]/, "", term)
  entry(term, meaning)
  next
}

part ~ /^Example/ { printf ".EX\n%s\n.EE\n", escaped($0); next }

command == "" && /^  [a-z]+  / { entry($1, substr($0, length($1) + 3)); next }

{
  if (next_paragraph) print ".PP"
  next_paragraph = 0
  print escaped($0)
}
