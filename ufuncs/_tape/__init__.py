"""Calls that wait, the buffers that they use, and what a back end must offer to run them."""
