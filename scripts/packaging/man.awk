# Writes the man page: the file `template`, with the commands of help.awk at @COMMANDS@.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function write_command(c,    o, flags) {
    print ".SS " roff(command[c] " " usage[c])
    print roff(summary[c]) "."
    for (o = 1; o <= options[c]; o++) {
        if (long[c, o] == "--help")
            continue
        flags = (short[c, o] ? short[c, o] ", " : "") long[c, o]
        print ".TP\n\\fB" roff(flags) "\\fR" (value[c, o] ? " \\fI" value[c, o] "\\fR" : "")
        print roff(meaning[c, o])
    }
    printf ".PP\n.EX\n%s.EE\n", roff(examples[c])
}

END {
    while ((getline line <template) > 0) {
        sub(/@VERSION@/, version, line)
        if (line != "@COMMANDS@")
            print line
        else
            for (c = 1; c <= commands; c++)
                write_command(c)
    }
}
