"""Runs a function so that no code that we do not know starts while work waits.

`allowed` lists all that work may wait past. `objects` tells what an operand is without running its
code. `hooks`, `operators` and `calls` apply the list to each instruction, in the code that `copies`
keeps.
"""
