# Writes zsh's completion for the commands of help.awk.

BEGIN {
    completer["PID"] = "_pids"
    completer["FILE"] = "_files"
    completer["USER"] = "_users"
}

function quoted(text) {
    gsub(/'/, "'\"'\"'", text)
    return "'" text "'"
}

function action(c, o) {
    if (value[c, o] == "LIST")
        return "_sequence compadd - " choices(c, o)
    if (choices(c, o))
        return "(" choices(c, o) ")"
    return value[c, o] in completer ? completer[value[c, o]] : " "
}

function write_option(c, o, flag, joint,    text) {
    text = meaning[c, o]
    gsub(/\[|\]|:/, "\\\\&", text)
    text = "[" text "]"
    if (value[c, o])
        text = joint text ":" value[c, o] ":" action(c, o)
    print "        " quoted(flag text) " \\"
}

function write_command(c,    o) {
    print command[c] (command[c] == "record" ? " | -*" : "") ")\n    _arguments -S \\"
    for (o = 1; o <= options[c]; o++) {
        if (short[c, o])
            write_option(c, o, short[c, o], "")
        write_option(c, o, long[c, o], "=")
    }
    print "        '*:file:_files' ;;"
}

END {
    print "#compdef mprof-bpf\nlocal name=$words[2]\nlocal -a subcommands=("
    for (c = 1; c <= commands; c++)
        print "    " quoted(command[c] ":" summary[c])
    print ")\nif [[ $name != -* ]]; then"
    print "    (( CURRENT == 2 )) && { _describe command subcommands; return }"
    print "    shift words\n    (( CURRENT-- ))\nfi\ncase $name in"
    for (c = 1; c <= commands; c++)
        write_command(c)
    print "esac"
}
