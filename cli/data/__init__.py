"""Data files: what a parameter's type takes from them, and tables as results.

arguments.py   the types at which a function takes its files, where it leaves a choice
sources.py     a file's name and kind; standard input
tensors.py     the named arrays of a `.npz` or a `.safetensors`
table_data.py  a table as a value of a type
columns.py     how a type lies in columns
scanning.py    typed columns from a table, checked to the last row
readings.py    the ways to read a cell, as SQL
csv_table.py   a CSV file as a table, with headers.py to say where its data starts
parquet.py     a Parquet file as a table
table.py       what the two share
engine.py      DuckDB
writing.py     a result as a table
names.py       columns' names, and fields' names
declaring.py   records for a file's own names
flattened.py   calls on values that are flattened already
"""
