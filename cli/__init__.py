"""The `arr` command.

main.py       the commands, with build.py for `arr build`
files.py      arguments from the command line and from files, and results to files
archives.py   values as NumPy's files hold them
data/         tables and named arrays, by the type that takes them
literals.py   results as text
errors.py     what the user is told when something goes wrong
repl/         the REPL
"""
