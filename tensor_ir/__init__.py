"""Core to kernels. The files, in the order in which a function meets them:

nodes.py         Tensor IR, with printer.py and verify.py; flow.py says who reads and writes what
laws.py          marks the four laws' patterns before all the rest, and checks them after it

From Core to Core:

inline.py        fusion, first step: producers move into their readers, by uses.py and cost.py
streams.py       the same through filters, where the reader moves into the producer
ragged.py        rows that are stored and may differ in length lie one after another
wide_rows.py     for a GPU: sums and filters of rows become loops over columns
row_sums.py      any other reduction of rows becomes reductions of scalars, or folds
memory_order.py  a reduction of a whole argument follows its memory
scatters.py      histograms get bins for each chunk
regrouping.py    the pieces of loops that wide_rows.py, row_sums.py and scatters.py share

From Core to Tensor IR, one block at a time:

entry.py         the pass: arguments and results, whose axes layouts.py orders
demand.py        which lazy nodes run in the block, and on what condition
schedule.py      fusion, second step: which loops merge; ordering.py says what runs first
placement.py     the block's statements, written with builder.py; kernels.py has its loops
shapes.py        the rows that a loop yields, and whether their shape is known before it
views.py         the builds that move no data
updates.py       the folds that change one array in place

On Tensor IR:

sweep.py         removes what nothing reads
memory.py        releases each array after its last use
foreign.py       refuses C calls on a GPU
partition/       splits a function into stages over chunks of its arguments

For reports: graph.py has the kernels, footprint.py their memory, and reasons.py why it is needed.
"""
