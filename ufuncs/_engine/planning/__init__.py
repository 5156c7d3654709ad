"""Decides which values are computed together, and over which views of memory."""
