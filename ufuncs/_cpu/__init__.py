"""The back end that runs a tape on the CPU."""
