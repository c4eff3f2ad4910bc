"""Loops onto the grid of a GPU. Each file uses only those below it.

mapping.py    the pass: what stays on the host, and which of the others takes each loop
scatters.py   loops that store where their data say
versions.py   loops whose iterations are independent: the choice among the next three
tiles.py      contractions, through tiles in shared memory
chunks.py     long reductions, scans and filters, as a launch for the chunks and one to join them
launches.py   the three kinds of launch: a thread for each iteration, a block for each, one block
team.py       code that a block's threads run together
kernel.py     one launch under construction: its grid, and what the host does around it
attempts.py   launching a kernel again, when it has asked for memory or for a lazy value
workspace.py  arrays that a kernel allocates
prefixes.py   which sequential loops are scans or filters
nests.py      maps directly inside maps
host.py       helpers for writing the host's code
flow.py       which addresses alias, and what depends on what
"""
