"""From a Python function to a script.

`machine` interprets the function's code. Whatever does not depend on the inputs is computed there
and then. A `Number` stands for each value that does, and an operation on one adds a step to the
script. At a test of one, the machine's state forks, and where the ways meet `states` joins them.

No code runs but what the machine interprets and what `pure` lists. `calls` finds what each call
comes down to: a rule of `numbers`, `containers` or `objects`, or one of the `models`, which spell
built-in functions in Python.
"""
