"""Loop IR to machine code, and the runtime that the code needs."""
