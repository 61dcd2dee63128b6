/* Splits a stack where the program called into corlib, and says what corlib was doing. */
#pragma once

#include "loader/journal.h"

typedef enum {
    CORLIB_OTHER,
    CORLIB_REWRITING_PATH, /* so a string made here is a copy of the one that matters */
    CORLIB_GETTING_FULL_PATH,
    CORLIB_PREFIXING_FOLDER, /* GetFullPath was given a relative path */
    CORLIB_TESTING_CASE,     /* it misspells a file of its own, to see if that matters */
} CorlibWork;

typedef struct {
    StackId site;    /* ends in the innermost method outside corlib; 0 if there is none */
    StringId callee; /* the name of the frame above that */
    uint8_t work;    /* CorlibWork */
    bool whole;      /* the stack reaches its root */
} PathCall;

typedef struct PathCalls PathCalls;

PathCalls *path_calls_new(Journal *journal);
void path_calls_free(PathCalls *calls);

/* For a stack of the current Profile. */
PathCall path_calls_find(PathCalls *calls, StackId stack);
