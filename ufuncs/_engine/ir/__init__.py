"""The two forms of a program, `typed` and `lowered`, and the verifier of each."""
