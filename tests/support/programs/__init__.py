"""Seeded whole programs for `fuse`, and checks of them against their plain runs.

`templates` has the forms of statements, `world` the helpers, classes and globals that they use, and
`styles` the mixes of both. `growing` writes a program, `running` notes all that a run leaves
behind, and `checks` compares runs, also when they are interrupted.
"""
