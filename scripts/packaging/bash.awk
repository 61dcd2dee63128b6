# Writes bash's completion for the commands of help.awk. It needs nothing of bash-completion.

function reply(c, o) {
    if (choices(c, o))
        return "words='" choices(c, o) "'"
    if (value[c, o] == "PID")
        return "words=$(cd /proc && echo [0-9]*)"
    if (value[c, o] == "USER")
        return "words=$(compgen -u)"
    return value[c, o] == "FILE" ? "return" : "compopt +o default 2>/dev/null; return"
}

function write_command(c,    o, flags) {
    print "    " command[c] ")\n        case $option in"
    for (o = 1; o <= options[c]; o++) {
        flags = flags " " long[c, o]
        if (value[c, o])
            print "        " (short[c, o] ? short[c, o] " | " : "") long[c, o] ") " reply(c, o) " ;;"
    }
    print "        *) [[ $word == -* ]] && words='" substr(flags, 2) "' ;;\n        esac ;;"
}

END {
    print "_mprof_bpf() {"
    print "    local word=$2 option=$3 command=${COMP_WORDS[1]} words= head="
    print "    COMPREPLY=()"
    print "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    [[ $word == *,* ]] && head=${word%,*},"
    print "    [[ ' '${COMP_WORDS[*]:0:COMP_CWORD}' ' == *' -- '* ]] && return"
    print "    [[ $command == -* ]] && command=record"
    print "    ((COMP_CWORD == 1)) && command="
    print "    case $command in"
    for (c = 1; c <= commands; c++) {
        names = names command[c] " "
        write_command(c)
    }
    print "    '') words='" names "--pid --help --version' ;;\n    esac"
    print "    mapfile -t COMPREPLY < <(compgen -P \"$head\" -W \"$words\" -- \"${word##*,}\")"
    print "}\ncomplete -o default -F _mprof_bpf mprof-bpf"
}
