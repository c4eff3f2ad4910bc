"""The REPL.

loop.py       reading, evaluating and reporting errors, from a terminal or a pipe
terminal.py   line editing: history, colours and completion
entries.py    where one entry ends, and whether it is declarations or an expression
commands.py   what each entry and each `:command` does
info.py       descriptions of the names in scope
plot.py       pictures of arrays
"""
