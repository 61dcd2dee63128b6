# Reads the --help of one command after another into the tables from which man.awk, bash.awk and
# zsh.awk write their files. So none of them can fall behind the program.
#
#   command[c], usage[c], summary[c], examples[c], options[c]    for c from 1 to commands
#   short[c, o], long[c, o], value[c, o], meaning[c, o]          for o from 1 to options[c]

# A description of a value with one of these names lists its choices, after any "Label:".
BEGIN { listed["FORMAT"] = listed["WHAT"] = listed["LIST"] = 1 }

function choices(c, o,    text) {
    if (value[c, o] == "EVENT")
        return events " heap"
    if (!(value[c, o] in listed))
        return ""
    text = meaning[c, o]
    sub(/^[^:]*:/, "", text)
    gsub(/\([^)]*\)|[A-Z][a-z]*:| or |[,.]/, " ", text)
    gsub(/ +/, " ", text)
    gsub(/^ | $/, "", text)
    return text
}

function read_option(c, line,    o, flag) {
    o = ++options[c]
    sub(/^ +/, "", line)
    if (line ~ /^-., /) {
        short[c, o] = substr(line, 1, 2)
        line = substr(line, 5)
    }
    flag = line
    sub(/ .*/, "", flag)
    meaning[c, o] = substr(line, length(flag) + 1)
    sub(/^ +/, "", meaning[c, o])
    long[c, o] = flag
    sub(/=.*/, "", long[c, o])
    value[c, o] = substr(flag, length(long[c, o]) + 2)
    if (long[c, o] == "--events")
        events = choices(c, o)
}

/^[A-Z][A-Za-z ]*:$/ { section = $0; next }
/^$/ { next }
section == "Usage:" && /^  mprof-bpf [a-z-]+ \[OPTION/ {
    command[++commands] = $2
    usage[commands] = $0
    sub(/^[^]]*\]/, "[OPTIONS]", usage[commands])
    next
}
section == "Usage:" { summary[commands] = $0 }
section ~ /Options:$/ { read_option(commands, $0) }
section == "Examples:" { examples[commands] = examples[commands] substr($0, 3) "\n" }
